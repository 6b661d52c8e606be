import { Button, Group, NativeSelect, Stack, Text } from "@mantine/core";
import { Play } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Code, type TenonError } from "#sdk/errors";
import { Reason } from "#sdk/reasons";
import { hasReason } from "../../api/errors.js";
import { formatDuration } from "../../text/format.js";
import { CodeView } from "../../ui/code-view.js";
import { StateBadge, type Tone } from "../../ui/state-badge.js";
import { Empty, Failed } from "../../ui/states.js";
import { Output } from "./output.js";
import { Running } from "./running.js";
import type { Run } from "./runs.js";
import styles from "./tools.module.css";

interface ResultsProps {
  /** The newest first. */
  readonly runs: readonly Run[];
  /** What the form holds now. */
  readonly json: string;
  onRestore(inputJson: string): void;
}

export function Results({ runs, json, onRestore }: ResultsProps): ReactNode {
  const [chosen, setChosen] = useState<number>();
  const run = runs.find(({ number }) => number === chosen) ?? runs[0];
  if (!run)
    return (
      <Empty title="Not run yet" icon={Play}>
        Fill in the input, and press Run or Ctrl-Enter.
      </Empty>
    );
  const { end, messages } = run;
  const { tone, word } = stateOf(run);
  return (
    <Stack gap="sm">
      <Group gap="xs" mih={30}>
        <Group gap="xs" role="status" mr="auto">
          {end ? <StateBadge tone={tone}>{word}</StateBadge> : <Text fw={600}>In progress</Text>}
          <Text c="dimmed">
            {end && formatDuration(end.durationMs)}
            {run.stackId && ` in the stack ${run.stackId}`}
          </Text>
        </Group>
        {run.inputJson !== json && (
          <Button variant="subtle" size="compact-xs" onClick={() => onRestore(run.inputJson)}>
            Restore its input
          </Button>
        )}
        {runs.length > 1 && (
          <NativeSelect
            size="xs"
            aria-label="Earlier runs"
            value={run.number}
            data={runs.map((each) => ({
              value: String(each.number),
              label: `${new Date(each.startedAtMs).toLocaleTimeString()} · ${stateOf(each).word}`,
            }))}
            onChange={({ target }) => setChosen(Number(target.value))}
          />
        )}
      </Group>
      {!end && <Running run={run} />}
      {end?.error && <Failure error={end.error} />}
      {end && !end.error && <Output key={run.number} label="Output" json={end.outputJson} />}
      {messages.length > (end ? 0 : 1) && (
        <details className={styles.details}>
          <summary>Progress messages</summary>
          <CodeView label="Progress messages" text={messages.join("\n")} maxHeight={200} />
        </details>
      )}
    </Stack>
  );
}

function stateOf({ end }: Run): { tone: Tone; word: string } {
  if (!end) return { tone: "busy", word: "In progress" };
  if (!end.error) return { tone: "good", word: "Succeeded" };
  if (hasReason(end.error, Reason.Cancelled)) return { tone: "neutral", word: "Cancelled" };
  const isDenied = hasReason(end.error, Reason.ApprovalDenied, Reason.DeniedByRule);
  return { tone: "bad", word: isDenied ? "Denied" : "Failed" };
}

function Failure({ error }: { readonly error: TenonError }): ReactNode {
  if (hasReason(error, Reason.Cancelled))
    return <Text c="dimmed">If the tool had begun, it was told to stop. What it had done stays done.</Text>;
  if (hasReason(error, Reason.InvalidInput) && error.violations.length > 0)
    return (
      <>
        <Text>The input does not fit the tool's schema. The tool did not run.</Text>
        <details className={styles.details}>
          <summary>All that the daemon found</summary>
          <Failed error={error} />
        </details>
      </>
    );
  // A session that ends takes its open calls with it, and its error says nothing of them.
  const mayHaveRun = error.mayHaveRun || !error.reason || error.code === Code.Unauthenticated;
  return (
    <>
      <Failed error={error} />
      <Text c="dimmed">
        {mayHaveRun ? "The tool may have done some or all of its work." : "The tool did not run."}
      </Text>
      {error.detailsJson && <Output label="Details" json={error.detailsJson} />}
    </>
  );
}
