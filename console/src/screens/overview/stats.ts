import { timestampDate } from "@bufbuild/protobuf/wkt";
import type { CallStats } from "#gen/calls";
import type { Outcome } from "../calls/outcomes.js";

export function countOf({ outcomes }: CallStats, ...wanted: Outcome[]): number {
  return wanted.reduce((sum, outcome) => sum + Number(outcomes[outcome] ?? 0), 0);
}

/** Rounding never turns a few into none, or most into all. */
export function formatShare(part: number, whole: number): string {
  if (part === 0) return "0%";
  const percent = (part / whole) * 100;
  if (percent < 0.1) return "<0.1%";
  return percent > 99.9 && part < whole ? ">99.9%" : `${Number(percent.toFixed(1))}%`;
}

/** The top of an axis: a round number, at least `max`, whose half is round too. */
export function axisTop(max: number): number {
  if (max <= 0) return 2;
  const unit = 10 ** Math.floor(Math.log10(max));
  return ([1, 2, 4, 6, 8].find((step) => step * unit >= max) ?? 10) * unit;
}

/** The filter for the calls that these stats count. */
export function rangeOf({ since, until }: CallStats): { since?: string; until?: string } {
  return { since: since && timestampDate(since).toJSON(), until: until && timestampDate(until).toJSON() };
}

type Values = readonly (number | undefined)[];

/** An SVG path through the middle of columns that are 1 wide and 1 high. It breaks at a column with no value. */
export function linePath(values: Values, top: number): string {
  return pathOf(values, top, (point, index) => (values[index - 1] === undefined ? `M${point}` : `L${point}`));
}

/** The values that have no neighbour to draw a line to, as strokes of no length. */
export function dotsPath(values: Values, top: number): string {
  const isAlone = (index: number): boolean =>
    values[index - 1] === undefined && values[index + 1] === undefined;
  return pathOf(values, top, (point, index) => (isAlone(index) ? `M${point}h0` : ""));
}

function pathOf(values: Values, top: number, draw: (point: string, index: number) => string): string {
  const steps = values.map((value, index) =>
    value === undefined ? "" : draw(`${index + 0.5} ${Number((1 - value / top).toFixed(4))}`, index),
  );
  return steps.join("");
}
