import { Alert, Button, Group, Title } from "@mantine/core";
import { getRouteApi, Link } from "@tanstack/react-router";
import type { ReactNode } from "react";
import type { CallStats } from "#gen/calls";
import { formatCount, formatDuration } from "../../text/format.js";
import { ButtonLink } from "../../ui/links.js";
import { Loaded } from "../../ui/states.js";
import type { Outcome } from "../calls/outcomes.js";
import { CallsChart, LatencyChart } from "./charts.js";
import classes from "./overview.module.css";
import { PERIODS, type PeriodKey } from "./periods.js";
import { useCallStats } from "./queries.js";
import { countOf, formatShare, rangeOf } from "./stats.js";

const route = getRouteApi("/overview/");

/** Calls, failures and latency over the period that the URL names. */
export function Traffic(): ReactNode {
  const { last = "1h" } = route.useSearch();
  const stats = useCallStats(last);
  return (
    <>
      <Group justify="space-between" mt={4}>
        <Title order={2}>The last {PERIODS[last].name}</Title>
        <Button.Group aria-label="Period">
          {(Object.keys(PERIODS) as PeriodKey[]).map((key) => (
            <ButtonLink
              key={key}
              to="/overview"
              search={{ last: key }}
              resetScroll={false}
              size="xs"
              variant="default"
              className={key === last ? classes.chosen : undefined}
            >
              {key}
            </ButtonLink>
          ))}
        </Button.Group>
      </Group>
      <Loaded query={stats}>
        {({ total, buckets, historyDisabled }) => (
          <>
            {historyDisabled && (
              <Alert color="gray">
                Calls are not being counted, since history.enabled is false in config.yaml.
              </Alert>
            )}
            {total && <Totals total={total} />}
            <div className={classes.pair}>
              <CallsChart buckets={buckets} />
              <LatencyChart buckets={buckets} />
            </div>
          </>
        )}
      </Loaded>
    </>
  );
}

const COUNTED: readonly (readonly [string, Outcome])[] = [
  ["Failed", "failed"],
  ["Timed out", "timeout"],
  ["Refused", "refused"],
];

function Totals({ total }: { readonly total: CallStats }): ReactNode {
  const { since } = rangeOf(total);
  const latency = (ms: number | undefined): string => (ms === undefined ? "–" : formatDuration(ms));
  return (
    <div className={classes.totals}>
      <Link to="/calls" search={{ since }}>
        <span>Calls</span> <strong>{formatCount(total.calls)}</strong>
      </Link>
      {COUNTED.map(([title, outcome]) => {
        const count = countOf(total, outcome);
        return (
          <Link key={outcome} to="/calls" search={{ outcome, since }}>
            <span>{title}</span> <strong>{formatCount(count)}</strong>{" "}
            {count > 0 && <small>{formatShare(count, Number(total.calls))}</small>}
          </Link>
        );
      })}
      <div>
        <span>Median latency</span> <strong>{latency(total.p50Ms)}</strong>
      </div>
      <div>
        <span>95th percentile</span> <strong>{latency(total.p95Ms)}</strong>
      </div>
    </div>
  );
}
