import { Link } from "@tanstack/react-router";
import { type ReactNode, useMemo } from "react";
import type { CallRecord } from "#gen/calls";
import { readable } from "../../text/excerpt.js";
import { formatDuration } from "../../text/format.js";
import { VirtualList } from "../../ui/virtual-list.js";
import classes from "./calls.module.css";
import { durationOf, toneOf } from "./outcomes.js";
import { layOut, type Span } from "./tree.js";

const ROW_HEIGHT_PX = 34;
const ROWS_IN_VIEW = 9.5;
const INDENT_PX = 14;
const MAX_INDENTS = 8;

export function Timeline({ calls }: { readonly calls: readonly CallRecord[] }): ReactNode {
  const { spans, totalMs } = useMemo(() => layOut(calls), [calls]);
  return (
    <>
      <div className={`${classes.span} ${classes.headings}`} aria-hidden>
        <span>Tool</span>
        <span className={classes.axis}>
          <span>0</span>
          {totalMs > 0 && <span className={classes.wideOnly}>{formatDuration(totalMs / 2)}</span>}
          {totalMs > 0 && <span>{formatDuration(totalMs)}</span>}
        </span>
        <span className={classes.number}>Took</span>
      </div>
      <VirtualList
        label="Timeline"
        items={spans}
        itemKey={({ call }) => call.id}
        rowHeightPx={ROW_HEIGHT_PX}
        height={Math.min(spans.length, ROWS_IN_VIEW) * ROW_HEIGHT_PX}
      >
        {(span) => <SpanRow span={span} totalMs={totalMs} />}
      </VirtualList>
    </>
  );
}

function SpanRow({ span, totalMs }: { readonly span: Span; readonly totalMs: number }): ReactNode {
  const { call, depth, offsetMs } = span;
  const percent = (ms: number): string => `${totalMs > 0 ? (ms / totalMs) * 100 : 0}%`;
  const lengthMs = call.outcome === "unfinished" ? totalMs - offsetMs : call.durationMs;
  return (
    <Link
      to="/calls/$id"
      params={{ id: call.id }}
      search={true}
      className={`list-row ${classes.span}`}
      style={{ height: ROW_HEIGHT_PX }}
    >
      <span style={{ paddingLeft: Math.min(depth, MAX_INDENTS) * INDENT_PX }}>
        <span className="mono">{readable(call.tool)}</span>
        {call.outcome !== "ok" && <span className={classes.reason}>{call.outcome}</span>}
      </span>
      <span className={classes.track} title={`Began at ${formatDuration(offsetMs)}`}>
        <span
          data-tone={toneOf(call.outcome)}
          style={{ left: percent(offsetMs), width: percent(lengthMs) }}
        />
      </span>
      <span className={classes.number}>{durationOf(call)}</span>
    </Link>
  );
}
