import { Link } from "@tanstack/react-router";
import { CornerDownRight } from "lucide-react";
import { memo, type ReactNode } from "react";
import type { CallRecord } from "#gen/calls";
import { excerpt } from "../../text/excerpt.js";
import { StateBadge } from "../../ui/state-badge.js";
import { Time } from "../../ui/time.js";
import classes from "./calls.module.css";
import { durationOf, toneOf } from "./outcomes.js";

export const ROW_HEIGHT_PX = 38;

export function CallHeadings(): ReactNode {
  return (
    <div className={`${classes.columns} ${classes.headings}`} aria-hidden>
      <span className={classes.wideOnly}>Ended</span>
      <span>Tool</span>
      <span className={classes.wideOnly}>Caller</span>
      <span className={classes.number}>Took</span>
      <span>Outcome</span>
    </div>
  );
}

export const CallRow = memo(function CallRow({ call }: { readonly call: CallRecord }): ReactNode {
  return (
    <Link
      to="/calls/$id"
      params={{ id: call.id }}
      search={true}
      className={`list-row ${classes.columns}`}
      style={{ height: ROW_HEIGHT_PX }}
    >
      <span className={`${classes.wideOnly} ${classes.dimmed}`}>
        <Time value={call.endedAt} absolute />
      </span>
      <span className="mono">
        {call.parentId && <CornerDownRight className={classes.nested} size={13} aria-label="Nested" />}
        {excerpt(call.tool)}
      </span>
      <span className={classes.wideOnly}>{call.caller}</span>
      <span className={classes.number}>{durationOf(call)}</span>
      <span>
        <StateBadge tone={toneOf(call.outcome)}>{call.outcome}</StateBadge>
        <span className={`${classes.wideOnly} ${classes.reason}`}>{excerpt(call.error || call.reason)}</span>
      </span>
    </Link>
  );
});
