import { Code, Stack, Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { CallRecord } from "#gen/calls";
import { OperationService } from "#gen/operations";
import { useRpc } from "../../api/queries.js";
import { jsonProblem } from "../../text/json.js";
import { CodeView, JsonView } from "../../ui/code-view.js";
import { Panel } from "../../ui/page.js";
import { Loading } from "../../ui/states.js";

/** A call's input and output, from the history or else from the operation that queued it. */
export function Payloads({ call }: { readonly call: CallRecord }): ReactNode {
  const { data: operation, isLoading } = useRpc(
    OperationService.method.getOperation,
    { id: call.operationId },
    { enabled: call.operationId !== "" && call.input === "" },
  );
  if (isLoading) return <Loading />;
  const queued = operation?.kind === "tool" && operation.name === call.tool ? operation : undefined;
  const input = call.input || queued?.inputJson;
  // An operation's output is that of its last attempt.
  const output = call.output || (call.outcome === "ok" && queued?.outputJson);
  if (!input && !output) return <NotKept call={call} />;
  return (
    <>
      {input && <Payload label="Input" json={input} />}
      {output && <Payload label="Output" json={output} />}
    </>
  );
}

function Payload({ label, json }: { readonly label: string; readonly json: string }): ReactNode {
  return (
    <Panel title={label}>
      <Stack gap="xs">
        <JsonView label={label} json={json} />
        {jsonProblem(json) && <Text c="dimmed">It was long, so only its beginning was kept.</Text>}
        {json.includes("[secret]") && (
          <Text c="dimmed">[secret] stands for a secret, which was not kept.</Text>
        )}
      </Stack>
    </Panel>
  );
}

function NotKept({ call }: { readonly call: CallRecord }): ReactNode {
  return (
    <Panel title="The input and output were not kept">
      <Stack gap="xs">
        <Text>
          So “Run again” cannot fill in the form.{" "}
          {call.outcome === "refused" && "A call that is refused before its input is read never keeps it. "}
          To keep them for later calls of this tool, add it to <Code>history.payloads</Code> in config.yaml
          and run <Code>tenon reload</Code>.
        </Text>
        <CodeView
          label="Lines for config.yaml"
          text={`history:\n  payloads: [${JSON.stringify(call.tool)}]`}
        />
      </Stack>
    </Panel>
  );
}
