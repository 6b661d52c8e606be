import { Button, CloseButton, Loader, Stack, Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { PluginStatus } from "#gen/admin";
import { excerpt } from "../../text/excerpt.js";
import { Panel } from "../../ui/page.js";
import { StateBadge, type Tone } from "../../ui/state-badge.js";
import { Failed } from "../../ui/states.js";
import { type ChangeState, dismissChange, useChange } from "./changes.js";
import { LogView } from "./log-view.js";
import { stateOf } from "./state.js";

const TONES: Readonly<Record<ChangeState["name"], Tone>> = {
  running: "busy",
  done: "good",
  declined: "neutral",
  cancelled: "neutral",
  failed: "bad",
};

/** The progress of a change, such as a build's output, and then how it ended. */
export function ChangePanel({ changeKey }: { readonly changeKey: string }): ReactNode {
  const change = useChange(changeKey);
  if (!change) return null;
  const { title, lines, state } = change;
  return (
    <Panel
      title={title}
      flush
      actions={
        <>
          {state.name === "running" && <Loader size={14} aria-hidden />}
          <span role="status">
            <StateBadge tone={TONES[state.name]}>{state.name}</StateBadge>
          </span>
          {state.name !== "running" && (
            <CloseButton aria-label="Dismiss" onClick={() => dismissChange(changeKey)} />
          )}
          {state.name === "running" && state.cancel && (
            <Button variant="default" size="xs" onClick={state.cancel}>
              Cancel
            </Button>
          )}
        </>
      }
    >
      {lines.length > 0 && <LogView label="Progress" lines={lines} maxHeight={200} />}
      {state.name === "failed" && (
        <Stack p="md">
          <Failed error={state.error} />
        </Stack>
      )}
      {state.name === "running" && lines.length === 0 && (
        <Text p="md" c="dimmed">
          Waiting for output…
        </Text>
      )}
      {state.name === "done" && <Text p="md">{outcomeOf(state.plugin)}</Text>}
      {state.name === "declined" && (
        <Text p="md">The permissions were not granted, so the plugin is as it was.</Text>
      )}
    </Panel>
  );
}

function outcomeOf(plugin: PluginStatus): string {
  const { name, version } = plugin;
  return version ? `${name} is at version ${excerpt(version)}.` : `${name} is ${stateOf(plugin).word}.`;
}
