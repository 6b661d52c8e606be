import { Stack, Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { Tool } from "#gen/tools";
import { formatDuration } from "../../text/format.js";
import { JsonView } from "../../ui/code-view.js";
import { Facts } from "../../ui/page.js";

export function Definition({ tool: { plugin, alias, definition } }: { readonly tool: Tool }): ReactNode {
  const { timeoutMs, minTrust, idempotent, inputSchemaJson, outputSchemaJson } = definition ?? {};
  const schemas = { "Input schema": inputSchemaJson, "Output schema": outputSchemaJson };
  return (
    <Stack>
      <Facts
        facts={{
          Plugin: plugin,
          "Name for MCP": alias,
          "Safe to repeat": idempotent ? "Yes" : "Not stated",
          Timeout: timeoutMs ? formatDuration(timeoutMs) : undefined,
          "Trust needed": minTrust || undefined,
        }}
      />
      {Object.entries(schemas).map(([label, json]) => (
        <Stack key={label} gap={6}>
          <Text fw={600}>{label}</Text>
          {json ? <JsonView label={label} json={json} /> : <Text c="dimmed">Any object.</Text>}
        </Stack>
      ))}
    </Stack>
  );
}
