import { Button, Group } from "@mantine/core";
import type { ReactNode } from "react";
import { ConsoleService, type ConsoleSession } from "#gen/console";
import { Reason } from "#sdk/reasons";
import { hasReason } from "../../api/errors.js";
import { usePagedRpc, useRpcMutation } from "../../api/queries.js";
import { checkSession, useIdentity } from "../../api/session.js";
import { confirm } from "../../ui/confirm.js";
import type { Column } from "../../ui/data-table.js";
import { notifyDone, notifyFailure } from "../../ui/notify.js";
import { Panel } from "../../ui/page.js";
import { PagedTable } from "../../ui/paged.js";
import { StateBadge } from "../../ui/state-badge.js";
import { Empty } from "../../ui/states.js";
import { Time } from "../../ui/time.js";
import { AccessFrame } from "./frame.js";
import { SourceLink } from "./source-link.js";

const { listConsoleSessions, endConsoleSessions } = ConsoleService.method;

export function SessionsPage(): ReactNode {
  return (
    <AccessFrame section="Sessions" intro="Who is signed in to this console." actions={<End />}>
      <Sessions />
    </AccessFrame>
  );
}

function Sessions(): ReactNode {
  const { consoleSessionId } = useIdentity();
  const query = usePagedRpc(listConsoleSessions, {}, "sessions");
  const columns: Column<ConsoleSession>[] = [
    {
      title: "Who",
      cell: ({ id, principal }) => (
        <Group gap="xs">
          <SourceLink source={principal} />
          {id === consoleSessionId && <StateBadge tone="busy">This session</StateBadge>}
        </Group>
      ),
    },
    {
      title: "Signed in with",
      wideOnly: true,
      cell: ({ tokenId }) => (tokenId ? `The token ${tokenId}` : "A link"),
    },
    { title: "Id", wideOnly: true, cell: ({ id }) => <span className="mono">{id}</span> },
    { title: "Began", cell: ({ createdAt }) => <Time value={createdAt} /> },
    { title: "Ends", wideOnly: true, cell: ({ expiresAt }) => <Time value={expiresAt} /> },
    { title: "Actions", align: "right", cell: (session) => <End session={session} /> },
  ];
  return (
    <Panel flush fill>
      <PagedTable
        label="Sessions"
        query={query}
        columns={columns}
        rowKey={({ id }) => id}
        empty={<Empty title="Nobody is signed in" />}
      />
    </Panel>
  );
}

/** Without a session it ends them all. */
function End({ session }: { readonly session?: ConsoleSession }): ReactNode {
  const [{ consoleSessionId }, end] = [useIdentity(), useRpcMutation(endConsoleSessions)];
  const endsOwn = !session || session.id === consoleSessionId;
  const ask = async (): Promise<void> => {
    const title = session ? `End this session of ${session.principal}?` : "End every session?";
    const body = `Open calls end too, and a token can sign in again until it is revoked.${endsOwn ? " You will be signed out, and need a new link from tenon console." : ""}`;
    if (!(await confirm({ title, body, action: "End" }))) return;
    try {
      await end.mutateAsync({
        which: session ? { case: "id", value: session.id } : { case: "all", value: true },
      });
      notifyDone(session ? "The session was ended" : "Every session was ended");
    } catch (error) {
      // Ending one's own session also ends the request that asked for it.
      if (!(endsOwn && hasReason(error, Reason.BadToken))) notifyFailure("Ending it failed", error);
    }
    if (endsOwn) await checkSession();
  };
  return (
    <Button
      size={session ? "compact-sm" : "sm"}
      variant={session ? "subtle" : "light"}
      color="red"
      loading={end.isPending}
      onClick={ask}
    >
      {session ? "End" : "End all"}
    </Button>
  );
}
