import { Button, Stack, Text } from "@mantine/core";
import { type ReactNode, useMemo, useState } from "react";
import type { WithheldTool } from "#gen/admin";
import { formatCount } from "../../text/format.js";
import { spellOutHidden } from "../../text/hidden.js";
import { formatJson } from "../../text/json.js";
import { CodeView } from "../../ui/code-view.js";
import { Panel } from "../../ui/page.js";
import { StateBadge } from "../../ui/state-badge.js";
import classes from "./plugins.module.css";
import { type Difference, differences, editOf } from "./tool-diff.js";

const FIRST_DIFFERENCES = 100;

interface ToolChangeProps {
  readonly tool: WithheldTool;
  readonly isBusy: boolean;
  onAccept(): void;
}

export function ToolChange({
  tool: { id, pinnedJson, presentJson },
  isBusy,
  onAccept,
}: ToolChangeProps): ReactNode {
  const all = useMemo(() => differences(pinnedJson, presentJson), [pinnedJson, presentJson]);
  const [showsAll, setShowsAll] = useState(false);
  const [showsWhole, setShowsWhole] = useState(false);
  const shown = showsAll ? all : all.slice(0, FIRST_DIFFERENCES);
  return (
    <Panel
      title={id}
      actions={
        <>
          <StateBadge tone={pinnedJson ? "warning" : "busy"}>{pinnedJson ? "changed" : "new"}</StateBadge>
          <Button
            variant="subtle"
            color="gray"
            size="xs"
            aria-expanded={showsWhole}
            onClick={() => setShowsWhole(!showsWhole)}
          >
            Whole definition
          </Button>
          <Button
            variant="default"
            size="xs"
            aria-label={`Accept ${id}`}
            disabled={isBusy}
            onClick={onAccept}
          >
            Accept
          </Button>
        </>
      }
    >
      <Stack gap="sm">
        {all.length === 0 && (
          <Text c="dimmed">No value differs, only the way in which its JSON is written.</Text>
        )}
        {shown.map((difference) => (
          <DifferenceView key={JSON.stringify(difference.path)} {...difference} />
        ))}
        {shown.length < all.length && (
          <Button variant="default" onClick={() => setShowsAll(true)}>
            Show all {formatCount(all.length)} differences
          </Button>
        )}
        {showsWhole && <CodeView label="Whole definition" text={spellOutHidden(formatJson(presentJson))} />}
      </Stack>
    </Panel>
  );
}

/** A model reads characters that a person cannot see, so those are spelled out. */
function DifferenceView({ path, before, after }: Difference): ReactNode {
  const { start, removed, added, end } = editOf(spellOutHidden(before ?? ""), spellOutHidden(after ?? ""));
  return (
    <div className={classes.difference}>
      <div className="mono">{spellOutHidden(path.join(" › "))}</div>
      <div>
        {before !== undefined && (
          <p data-sign="−">
            {start}
            <del>{removed}</del>
            {end}
          </p>
        )}
        {after !== undefined && (
          <p data-sign="+">
            {start}
            <ins>{added}</ins>
            {end}
          </p>
        )}
      </div>
    </div>
  );
}
