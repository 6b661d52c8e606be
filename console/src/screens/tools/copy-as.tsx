import { Group, SegmentedControl, Stack, Text } from "@mantine/core";
import { type ReactNode, useMemo } from "react";
import { AdminService } from "#gen/admin";
import { useRpc } from "../../api/queries.js";
import { useCan } from "../../api/session.js";
import { CodeView } from "../../ui/code-view.js";
import type { ToolCall } from "./runs.js";
import { type Format, snippetOf } from "./snippets.js";

const { getStatus } = AdminService.method;
const ELSEWHERE = "TENON_ADDRESS and TENON_TOKEN point it at another machine's daemon.";

const FORMATS: Record<Format, { label: string; note: string }> = {
  command: { label: "Command", note: `For sh, bash or zsh. ${ELSEWHERE}` },
  curl: { label: "curl", note: "Set TOKEN to a client token that may call this tool." },
  grpcurl: { label: "grpcurl", note: "For sh, bash or zsh, on the daemon's machine." },
  typescript: { label: "TypeScript", note: `It needs the TypeScript SDK. ${ELSEWHERE}` },
  python: { label: "Python", note: `It needs the Python SDK. ${ELSEWHERE}` },
};

interface CopyAsProps {
  readonly request: ToolCall;
  readonly format: Format;
  onFormat(format: Format): void;
}

export function CopyAs({ request: { tool, inputJson, stackId }, format, onFormat }: CopyAsProps): ReactNode {
  const isCurl = format === "curl";
  const mayAsk = useCan()(getStatus);
  const status = useRpc(getStatus, {}, { enabled: isCurl && mayAsk });
  // Only the HTTP listener serves the console over TLS.
  const httpUrl = location.protocol === "https:" ? location.origin : status.data?.httpUrl;
  const snippet = useMemo(
    () => snippetOf(format, { tool, inputJson, stackId }, httpUrl),
    [format, tool, inputJson, stackId, httpUrl],
  );
  const { label, note } = FORMATS[format];
  return (
    <Stack gap="sm">
      <Group style={{ overflowX: "auto" }}>
        <SegmentedControl
          size="xs"
          aria-label="Copy as"
          value={format}
          data={Object.entries(FORMATS).map(([value, each]) => ({ value, label: each.label }))}
          onChange={(value) => onFormat(value as Format)}
        />
      </Group>
      {snippet ? (
        <CodeView key={format} label={label} text={snippet} />
      ) : (
        <Text c="dimmed">The call can be copied once its input is a JSON object.</Text>
      )}
      <Text size="xs" c="dimmed">
        {note}
        {isCurl && !httpUrl && " Set TENON_URL to the URL of the daemon's HTTP listener."}
        {isCurl && httpUrl === "" && " It has none yet: start it with --http-listen 127.0.0.1:7400."}
      </Text>
    </Stack>
  );
}
