import { Button, Text } from "@mantine/core";
import { KeyRound, Plus } from "lucide-react";
import type { ReactNode } from "react";
import { type Token, TokenService } from "#gen/tokens";
import { usePagedRpc, useRpcMutation } from "../../../api/queries.js";
import { confirm } from "../../../ui/confirm.js";
import type { Column } from "../../../ui/data-table.js";
import { ButtonLink, TextLink } from "../../../ui/links.js";
import { notifyDone, notifyFailure } from "../../../ui/notify.js";
import { Panel } from "../../../ui/page.js";
import { PagedTable } from "../../../ui/paged.js";
import { StateBadge } from "../../../ui/state-badge.js";
import { Empty } from "../../../ui/states.js";
import { Time } from "../../../ui/time.js";
import { AccessFrame } from "../frame.js";
import { describeRights } from "./request.js";

const { listTokens, revokeTokens } = TokenService.method;

const COLUMNS: Column<Token>[] = [
  {
    title: "Token",
    cell: ({ id, name, expired }) => (
      <>
        <TextLink to="/access/sources/$source" params={{ source: `client:${name}` }}>
          {name}
        </TextLink>
        <Text size="xs" c="dimmed" ff="monospace">
          {id}
        </Text>
        {expired && <StateBadge tone="bad">Expired</StateBadge>}
      </>
    ),
  },
  { title: "May", width: "40%", cell: describeRights },
  { title: "Stacks", wideOnly: true, cell: ({ stackIds }) => stackIds.join(", ") || "All" },
  { title: "Made", wideOnly: true, cell: ({ createdAt }) => <Time value={createdAt} /> },
  {
    title: "Expires",
    wideOnly: true,
    cell: ({ expiresAt }) => (expiresAt ? <Time value={expiresAt} /> : "Never"),
  },
  { title: "Actions", align: "right", cell: ({ id }) => <Revoke id={id} /> },
];

export function TokensPage(): ReactNode {
  return (
    <AccessFrame
      section="Tokens"
      intro="A token lets an agent, a program or a person in, within limits that you choose."
      actions={
        <ButtonLink to="/access/tokens/new" leftSection={<Plus size={16} aria-hidden />}>
          Make a token
        </ButtonLink>
      }
    >
      <Tokens />
    </AccessFrame>
  );
}

function Tokens(): ReactNode {
  const query = usePagedRpc(listTokens, {}, "tokens");
  const empty = (
    <Empty icon={KeyRound} title="No tokens yet">
      Give each agent its own, so that you can tell them apart and limit each.
    </Empty>
  );
  return (
    <Panel flush fill>
      <PagedTable label="Tokens" query={query} columns={COLUMNS} rowKey={({ id }) => id} empty={empty} />
    </Panel>
  );
}

function Revoke({ id }: { readonly id: string }): ReactNode {
  const revoke = useRpcMutation(revokeTokens);
  const ask = async (): Promise<void> => {
    const body =
      "It stops working at once: its open calls and sessions end, and what it queued fails. What it wrote stays. This cannot be undone.";
    if (!(await confirm({ title: `Revoke ${id}?`, body, action: "Revoke" }))) return;
    await revoke.mutateAsync({ idOrName: id }).then(
      () => notifyDone(`${id} is revoked`),
      (error) => notifyFailure(`Revoking ${id} failed`, error),
    );
  };
  return (
    <Button
      size="compact-sm"
      variant="subtle"
      color="red"
      aria-label={`Revoke ${id}`}
      loading={revoke.isPending}
      onClick={ask}
    >
      Revoke
    </Button>
  );
}
