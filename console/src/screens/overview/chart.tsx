import { type Timestamp, timestampMs } from "@bufbuild/protobuf/wkt";
import { Link } from "@tanstack/react-router";
import { type KeyboardEvent, type ReactNode, useState } from "react";
import type { CallStats } from "#gen/calls";
import { Panel } from "../../ui/page.js";
import classes from "./chart.module.css";
import { rangeOf } from "./stats.js";

export interface Series {
  readonly name: string;
  readonly color: string;
  read(stats: CallStats): number | undefined;
}

interface ChartProps {
  readonly title: string;
  readonly buckets: readonly CallStats[];
  readonly series: readonly Series[];
  /** The value at the top of the plot. */
  readonly top: number;
  format(value: number): string;
  formatTick(value: number): string;
  /** SVG, in which each bucket is 1 wide and the plot is 1 high. */
  readonly children: ReactNode;
}

const TIME = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });
const TWO_DAYS_MS = 2 * 86_400_000;
const TICKS = 5;

const msOf = (time: Timestamp | undefined): number => (time ? timestampMs(time) : 0);

/** The axes and the legend of a chart. Each bucket with calls is a link to them, which tells its figures. */
export function Chart(props: ChartProps): ReactNode {
  const { title, buckets, series, top, formatTick, children } = props;
  const [pointed, setPointed] = useState<number>();
  const [startMs, endMs] = [msOf(buckets[0]?.since), msOf(buckets.at(-1)?.until)];
  const ticks = Array.from({ length: TICKS }, (_, tick) =>
    Math.round((tick * (buckets.length - 1)) / (TICKS - 1)),
  );
  const latest = buckets.findLastIndex(({ calls }) => calls > 0);
  const pointedAt = pointed === undefined ? undefined : buckets[pointed];
  return (
    <Panel
      title={title}
      actions={series.toReversed().map(({ name, color }) => (
        <span key={name} className={classes.legend}>
          <i style={{ background: color }} />
          {name}
        </span>
      ))}
    >
      <div className={classes.chart}>
        <div className={classes.values} aria-hidden>
          {latest >= 0 && [top, top / 2, 0].map((value) => <span key={value}>{formatTick(value)}</span>)}
        </div>
        <div className={classes.plot}>
          <svg viewBox={`0 0 ${buckets.length} 1`} preserveAspectRatio="none" aria-hidden>
            {children}
          </svg>
          {latest < 0 && <div className={classes.none}>No calls in this period</div>}
          {buckets.map(
            (stats, index) =>
              stats.calls > 0 && (
                <Link
                  key={msOf(stats.since)}
                  to="/calls"
                  search={rangeOf(stats)}
                  style={{ left: `${(index / buckets.length) * 100}%`, width: `${100 / buckets.length}%` }}
                  aria-label={`${timesOf(stats)}. ${figuresOf(stats, props)
                    .map(({ name, text }) => `${name}: ${text}`)
                    .join(", ")}`}
                  tabIndex={index === latest ? 0 : -1}
                  onKeyDown={moveFocus}
                  onMouseEnter={() => setPointed(index)}
                  onMouseLeave={() => setPointed(undefined)}
                  onFocus={() => setPointed(index)}
                  onBlur={() => setPointed(undefined)}
                />
              ),
          )}
          {pointedAt && (
            <div
              className={classes.readout}
              data-left={(pointed ?? 0) > buckets.length / 2 || undefined}
              aria-hidden
            >
              <strong>{timesOf(pointedAt)}</strong>
              {figuresOf(pointedAt, props).map(({ name, color, text }) => (
                <div key={name} className={classes.legend}>
                  <i style={{ background: color }} />
                  {name}
                  <b>{text}</b>
                </div>
              ))}
            </div>
          )}
        </div>
        <div className={classes.times} aria-hidden>
          {[...new Set(ticks)].map((index) => (
            <span key={index}>
              {(endMs - startMs > TWO_DAYS_MS ? DAY : TIME).format(msOf(buckets[index]?.since))}
            </span>
          ))}
        </div>
      </div>
    </Panel>
  );
}

function timesOf({ since, until }: CallStats): string {
  return `${DAY.format(msOf(since))}, ${TIME.format(msOf(since))} to ${TIME.format(msOf(until))}`;
}

function figuresOf(stats: CallStats, { series, format }: ChartProps): (Series & { text: string })[] {
  return series.toReversed().map((each) => {
    const value = each.read(stats);
    return { ...each, text: value === undefined ? "–" : format(value) };
  });
}

/** A chart is one stop for the Tab key, and the arrow keys move within it. */
function moveFocus(event: KeyboardEvent<HTMLElement>): void {
  const { previousElementSibling, nextElementSibling } = event.currentTarget;
  const next = { ArrowLeft: previousElementSibling, ArrowRight: nextElementSibling }[event.key];
  if (!(next instanceof HTMLAnchorElement) || event.altKey || event.metaKey) return;
  event.preventDefault();
  next.focus();
}
