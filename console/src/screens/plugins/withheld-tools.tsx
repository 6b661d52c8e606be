import { Alert, Button, Group, Text, Title } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { AdminService, type WithheldTool } from "#gen/admin";
import { useRpcMutation } from "../../api/queries.js";
import { formatCount } from "../../text/format.js";
import { confirm } from "../../ui/confirm.js";
import { notifyDone, notifyFailure } from "../../ui/notify.js";
import { ToolChange } from "./tool-change.js";

const TOOLS_AT_A_TIME = 20;

interface WithheldToolsProps {
  readonly name: string;
  readonly tools: readonly WithheldTool[];
}

export function WithheldTools({ name, tools: latest }: WithheldToolsProps): ReactNode {
  // What is accepted must be what was read, so a definition is never swapped while it is on the page.
  const [read, setRead] = useState(latest);
  const [limit, setLimit] = useState(TOOLS_AT_A_TIME);
  const accepting = useRpcMutation(AdminService.method.acceptTools);
  const withheldIds = new Set(latest.map(({ id }) => id));
  const readDigests = new Set(read.map(({ digest }) => digest));
  const tools = read.filter(({ id }) => withheldIds.has(id));

  const accept = async (some: readonly WithheldTool[]): Promise<void> => {
    try {
      await accepting.mutateAsync({ name, digests: some.map(({ digest }) => digest) });
      notifyDone(`Accepted ${some.length === 1 ? some[0]?.id : `${formatCount(some.length)} tools`}`);
    } catch (error) {
      notifyFailure("Nothing was accepted", error);
    }
  };
  const acceptAll = async (): Promise<void> => {
    const title = `Accept ${formatCount(tools.length)} tools?`;
    const body = "Callers, and the models behind them, get these tools as they are now.";
    if (await confirm({ title, body, action: "Accept", destructive: false })) await accept(tools);
  };

  return (
    <>
      <Group justify="space-between">
        <div>
          <Title order={2}>Withheld until you accept them</Title>
          <Text c="dimmed">Models follow what a tool says of itself, so read each change first.</Text>
        </div>
        {tools.length > 1 && (
          <Button loading={accepting.isPending} onClick={acceptAll}>
            Accept all {formatCount(tools.length)}
          </Button>
        )}
      </Group>
      {latest.some(({ digest }) => !readDigests.has(digest)) && (
        <Alert title="The tools have changed again">
          <Button variant="default" size="xs" onClick={() => setRead(latest)}>
            Show them as they are now
          </Button>
        </Alert>
      )}
      {tools.slice(0, limit).map((tool) => (
        <ToolChange key={tool.id} tool={tool} isBusy={accepting.isPending} onAccept={() => accept([tool])} />
      ))}
      {tools.length > limit && (
        <Button variant="default" onClick={() => setLimit(limit + TOOLS_AT_A_TIME)}>
          Show more ({formatCount(tools.length - limit)} left)
        </Button>
      )}
    </>
  );
}
