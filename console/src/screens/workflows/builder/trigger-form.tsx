import { Group, Input, Paper, Stack, Text } from "@mantine/core";
import { Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import { WorkflowService } from "#gen/workflows";
import { listOf, toPointer, valueAt } from "../../../../../broker/base/json/values.js";
import { useRpc } from "../../../api/queries.js";
import { removeTrigger } from "../model/edits.js";
import { asText, inputSchemaJsonOf, kindOf, type Path, setIn, triggersOf } from "../model/file.js";
import { IconButton } from "../side-panel.js";
import { useEditor } from "./editor.js";
import { ExpressionField, FlagField, TextField } from "./fields.js";
import { InputForm } from "./input-form.js";

export const TRIGGER_TITLES = { schedule: "Schedule", event: "Event", webhook: "Webhook" };

const TIME_ZONES = [...new Set(["UTC", ...Intl.supportedValuesOf("timeZone")])];

export function TriggerForm({ index }: { readonly index: number }): ReactNode {
  const { file, problems, edit } = useEditor();
  const trigger = triggersOf(file)[index] ?? {};
  const kind = kindOf(trigger);
  const at = (...keys: string[]): Path => ["on", index, ...keys];
  const scope = { kind: "trigger", isWebhook: kind === "webhook" } as const;
  const schemaJson = inputSchemaJsonOf(file);
  return (
    <Paper withBorder p="xs" role="group" aria-label={`Trigger ${index + 1}`}>
      <Stack gap="xs">
        <Group justify="space-between">
          <Text fw={600}>{kind ? TRIGGER_TITLES[kind] : "Trigger"}</Text>
          <IconButton
            icon={Trash2}
            label={`Remove trigger ${index + 1}`}
            onClick={() => edit((each) => removeTrigger(each, index))}
          />
        </Group>
        {problems
          .filter(({ path }) => path === toPointer(at()))
          .map(({ message }) => (
            <Input.Error key={message}>{message}</Input.Error>
          ))}
        {kind === "schedule" && (
          <>
            <TextField
              path={at("schedule")}
              label="Cron pattern"
              description={
                "Minute, hour, day, month and weekday: 0\u00a09\u00a0*\u00a0*\u00a01 is Mondays at 9:00. Or @hourly, @daily."
              }
              write={(each, value) => setIn(each, at("schedule"), value ?? "")}
            />
            <TextField path={at("timezone")} label="Time zone" placeholder="UTC" suggestions={TIME_ZONES} />
            <FlagField path={at("overlap")} label="Start even if the last run has not ended" />
          </>
        )}
        {kind === "event" && <EventType path={at("event")} />}
        {kind === "webhook" && (
          <TextField
            path={at("webhook", "secret")}
            label="Name of the signing secret"
            description={`Senders POST to /hooks/${asText(file.name)}. Without a secret they need a token. Its value is set under Settings.`}
          />
        )}
        <ExpressionField path={at("if")} label="Only if" kind="condition" scope={scope} />
        {(kind !== "event" || "stack" in trigger) && (
          <TextField path={at("stack")} label="Stack" placeholder="The active one" />
        )}
        {(schemaJson || "input" in trigger) && (
          <InputForm path={at("input")} schemaJson={schemaJson} scope={scope} />
        )}
      </Stack>
    </Paper>
  );
}

function EventType({ path }: { readonly path: Path }): ReactNode {
  const { data } = useRpc(WorkflowService.method.getWorkflowSchema, {});
  const schema: unknown = data && JSON.parse(data.schemaJson);
  const types = listOf(valueAt(schema, ["properties", "on", "items", "properties", "event", "examples"]));
  return (
    <TextField
      path={path}
      label="Type of event"
      description="Or a pattern, such as node.*"
      suggestions={types.map(asText)}
      write={(file, value) => setIn(file, path, value ?? "")}
    />
  );
}
