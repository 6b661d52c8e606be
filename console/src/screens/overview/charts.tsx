import type { ReactNode } from "react";
import type { CallStats } from "#gen/calls";
import { formatCount, formatDuration } from "../../text/format.js";
import { Chart, type Series } from "./chart.js";
import { axisTop, countOf, dotsPath, linePath } from "./stats.js";

interface ChartProps {
  readonly buckets: readonly CallStats[];
}

/** From the bottom of a bar, where failures are easiest to compare. */
const OUTCOMES: readonly Series[] = [
  {
    name: "Failed or timed out",
    color: "var(--mantine-color-red-6)",
    read: (stats) => countOf(stats, "failed", "timeout"),
  },
  { name: "Refused", color: "var(--mantine-color-yellow-5)", read: (stats) => countOf(stats, "refused") },
  { name: "Cancelled", color: "var(--mantine-color-gray-5)", read: (stats) => countOf(stats, "cancelled") },
  { name: "OK", color: "var(--mantine-color-indigo-4)", read: (stats) => countOf(stats, "ok") },
];

const PERCENTILES: readonly Series[] = [
  { name: "99th", color: "var(--mantine-color-gray-5)", read: ({ p99Ms }) => p99Ms },
  { name: "95th", color: "var(--mantine-color-teal-6)", read: ({ p95Ms }) => p95Ms },
  { name: "Median", color: "var(--mantine-color-indigo-5)", read: ({ p50Ms }) => p50Ms },
];

const COMPACT = new Intl.NumberFormat("en", { notation: "compact" });
const BAR_WIDTH = 0.76;

export function CallsChart({ buckets }: ChartProps): ReactNode {
  const top = axisTop(Math.max(2, ...buckets.map(({ calls }) => Number(calls))));
  const heightOf = (stats: CallStats, series: readonly Series[]): number =>
    series.reduce((sum, each) => sum + (each.read(stats) ?? 0), 0) / top;
  return (
    <Chart
      title="Calls"
      buckets={buckets}
      series={OUTCOMES}
      top={top}
      format={formatCount}
      formatTick={COMPACT.format}
    >
      {OUTCOMES.map((series, level) => {
        const barOf = (stats: CallStats, index: number): string => {
          const [base, height] = [heightOf(stats, OUTCOMES.slice(0, level)), heightOf(stats, [series])];
          return `M${index + (1 - BAR_WIDTH) / 2} ${1 - base}v${-height}h${BAR_WIDTH}v${height}z`;
        };
        return <path key={series.name} fill={series.color} d={buckets.map(barOf).join("")} />;
      })}
    </Chart>
  );
}

export function LatencyChart({ buckets }: ChartProps): ReactNode {
  const top = axisTop(Math.max(0, ...buckets.map(({ p99Ms = 0 }) => p99Ms)));
  return (
    <Chart
      title="Latency"
      buckets={buckets}
      series={PERCENTILES}
      top={top}
      format={formatDuration}
      formatTick={formatDuration}
    >
      {PERCENTILES.map(({ name, color, read }) => {
        const values = buckets.map(read);
        return (
          <g key={name} stroke={color} fill="none" strokeLinecap="round" strokeLinejoin="round">
            <path d={linePath(values, top)} strokeWidth={2} />
            <path d={dotsPath(values, top)} strokeWidth={5} />
          </g>
        );
      })}
    </Chart>
  );
}
