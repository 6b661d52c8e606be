import { Alert } from "@mantine/core";
import { CircleCheck, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import type { GetStatusResponse } from "#gen/admin";
import type { ListApprovalsResponse } from "#gen/approvals";
import { formatCount } from "../../text/format.js";
import { TextLink } from "../../ui/links.js";
import { problemsOf, stateOf } from "../plugins/state.js";
import classes from "./overview.module.css";
import { PERIODS } from "./periods.js";
import { useCallStats } from "./queries.js";
import { countOf, formatShare, rangeOf } from "./stats.js";

const MAX_PLUGINS = 5;
/** Some calls fail in any healthy system, so a smaller share is left to the chart. */
const NOTABLE_SHARE = 0.05;

interface SummaryProps {
  readonly status: GetStatusResponse;
  readonly approvals: ListApprovalsResponse | undefined;
}

/** What needs a person, or that nothing does. */
export function Summary({ status, approvals }: SummaryProps): ReactNode {
  const hour = useCallStats("1h").data?.total;
  const troubled = status.plugins.filter((plugin) => problemsOf(plugin).length > 0);
  const waiting = approvals?.approvals.length ?? 0;
  const [failed, timedOut] = hour ? [countOf(hour, "failed"), countOf(hour, "timeout")] : [0, 0];
  const isFailing = hour !== undefined && failed + timedOut > Number(hour.calls) * NOTABLE_SHARE;
  const warnings = new Set(status.warnings);
  if (status.embedding?.error) warnings.add(`Embedding is held up: ${status.embedding.error}`);

  if (troubled.length + waiting + warnings.size === 0 && !isFailing) {
    const isKnown = approvals && hour;
    return (
      isKnown && (
        <Alert
          role="status"
          color="green"
          py="sm"
          icon={<CircleCheck size={18} aria-hidden />}
          title="All is well"
        />
      )
    );
  }
  return (
    <Alert
      role="status"
      color="yellow"
      icon={<TriangleAlert size={18} aria-hidden />}
      title="Needs attention"
      classNames={{ title: classes.warningTitle }}
    >
      <ul className={classes.concerns}>
        {waiting > 0 && (
          <li>
            <TextLink to="/approvals">
              {approvals?.nextPageToken && "More than "}
              {waiting === 1 ? "1 call waits" : `${waiting} calls wait`} for approval
            </TextLink>
          </li>
        )}
        {isFailing && (
          <li>
            <TextLink
              to="/calls"
              search={{ outcome: timedOut > failed ? "timeout" : "failed", since: rangeOf(hour).since }}
            >
              {formatShare(failed + timedOut, Number(hour.calls))} of calls failed or timed out
            </TextLink>{" "}
            in the last {PERIODS["1h"].name}
          </li>
        )}
        {troubled.slice(0, MAX_PLUGINS).map((plugin) => (
          <li key={plugin.name} className={classes.oneLine}>
            <TextLink to="/plugins/$name" params={{ name: plugin.name }}>
              {plugin.name}
              {stateOf(plugin).tone !== "good" && ` (${stateOf(plugin).word})`}
            </TextLink>
            : {problemsOf(plugin)[0]}
          </li>
        ))}
        {troubled.length > MAX_PLUGINS && (
          <li>
            <TextLink to="/plugins">
              And {formatCount(troubled.length - MAX_PLUGINS)} more among the plugins
            </TextLink>
          </li>
        )}
        {[...warnings].map((warning) => (
          <li key={warning} className="prose">
            {warning}
          </li>
        ))}
      </ul>
    </Alert>
  );
}
