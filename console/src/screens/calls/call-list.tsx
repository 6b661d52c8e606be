import { timestampMs } from "@bufbuild/protobuf/wkt";
import { Button, Group, Text } from "@mantine/core";
import { Activity, ArrowUp, SearchX } from "lucide-react";
import { type ReactNode, type UIEvent, useMemo, useRef, useState } from "react";
import { CallLogService, type CallRecord } from "#gen/calls";
import { useRpc } from "../../api/queries.js";
import { useSession } from "../../api/session.js";
import { formatCount } from "../../text/format.js";
import { errorAt } from "../../ui/field-errors.js";
import { ButtonLink } from "../../ui/links.js";
import { Panel } from "../../ui/page.js";
import { StateBadge } from "../../ui/state-badge.js";
import { Empty, Failed, Loading } from "../../ui/states.js";
import { VirtualList } from "../../ui/virtual-list.js";
import { CallHeadings, CallRow, ROW_HEIGHT_PX } from "./call-row.js";
import classes from "./calls.module.css";
import { countNew, type Feed, joinCalls } from "./feed.js";
import { type Filter, isFiltered, NO_FILTER, requestOf } from "./filter.js";
import { type EarlierCalls, useEarlierCalls, useFeed } from "./history.js";

/** Past this many, the list goes on by moving the filter's end, so that the page's memory stays bounded. */
const MAX_ROWS = 20_000;
const MAX_COUNTED = 99;

interface CallListProps {
  readonly filter: Filter;
  readonly isPaused: boolean;
  /** A call is open over the list. */
  readonly isCovered: boolean;
  onFilter(changes: Filter): void;
  onRetry(): void;
}

/** The calls of one filter. Its rows stand still while it is paused, covered or scrolled. */
export function CallList({ filter, isPaused, isCovered, onFilter, onRetry }: CallListProps): ReactNode {
  const request = requestOf(filter);
  const { feed: live, status, error } = useFeed(request);
  const { isAway } = useSession();
  const scroller = useRef<HTMLElement>(null);
  const [isScrolled, setScrolled] = useState(false);
  const [held, setHeld] = useState<Feed>();
  const isHeld = isPaused || isCovered || isScrolled;
  if (isHeld && !held && live) setHeld(live);
  if (!isHeld && held) setHeld(undefined);
  const feed = held ?? live;
  const earlier = useEarlierCalls(request, feed?.pageToken ?? "");
  const calls = useMemo(() => joinCalls(feed?.calls ?? [], earlier.calls), [feed, earlier.calls]);

  const mistakes = mistakesIn(error);
  if (mistakes) return <NoMatch onFilter={onFilter}>{mistakes}</NoMatch>;
  if (status === "failed") return <Failed title="The calls cannot be read" error={error} onRetry={onRetry} />;
  if (!live || !feed) return <Loading />;

  const newCount = countNew(live, feed);
  const onScroll = ({ target }: UIEvent): void => {
    scroller.current = target as HTMLElement;
    setScrolled(scroller.current.scrollTop > 0);
  };
  const showNewest = (): void => {
    scroller.current?.scrollTo({ top: 0 });
    setHeld(live);
  };
  return (
    <Panel flush fill>
      <CallHeadings />
      <div className={classes.rows} onScrollCapture={onScroll}>
        {newCount > 0 && (
          <Button
            className={classes.newCalls}
            size="compact-sm"
            radius="xl"
            leftSection={<ArrowUp size={14} aria-hidden />}
            onClick={showNewest}
          >
            {newCount > MAX_COUNTED ? `${MAX_COUNTED}+` : newCount} new {newCount === 1 ? "call" : "calls"}
          </Button>
        )}
        {calls.length === 0 ? (
          <NoCalls filter={filter} onFilter={onFilter} />
        ) : (
          <VirtualList
            label="Calls"
            items={calls}
            itemKey={({ id }) => id}
            rowHeightPx={ROW_HEIGHT_PX}
            onEndReached={() => calls.length < MAX_ROWS && earlier.loadMore()}
          >
            {(call) => <CallRow call={call} />}
          </VirtualList>
        )}
      </div>
      <Group className={classes.footer} justify="space-between" gap="xs">
        {isAway || error ? (
          <StateBadge tone="warning">Reconnecting</StateBadge>
        ) : isHeld ? (
          <StateBadge tone="neutral">{isPaused || isCovered ? "Paused" : "Paused while scrolled"}</StateBadge>
        ) : (
          <StateBadge tone="good">Live</StateBadge>
        )}
        <Extent calls={calls} earlier={earlier} onFilter={onFilter} />
      </Group>
    </Panel>
  );
}

/** How much of the history the list holds, and the way to more. */
function Extent({
  calls,
  earlier: { hasMore, isLoading, error, loadMore },
  onFilter,
}: Pick<CallListProps, "onFilter"> & {
  readonly calls: readonly CallRecord[];
  readonly earlier: EarlierCalls;
}): ReactNode {
  const oldest = calls.at(-1)?.endedAt;
  if (!oldest) return null;
  const count = `${formatCount(calls.length)} ${calls.length === 1 ? "call" : "calls"}`;
  // The end is exclusive, and more calls may have ended in the oldest one's millisecond.
  const moveEnd = (): void => onFilter({ until: new Date(timestampMs(oldest) + 1).toJSON() });
  return (
    <Group gap="xs">
      <Text size="xs" c={error ? "var(--mantine-color-error)" : "dimmed"}>
        {error ? error.message : hasMore ? `The latest ${count}` : count}
      </Text>
      {hasMore && (
        <Button
          variant="default"
          size="compact-xs"
          loading={isLoading}
          onClick={calls.length < MAX_ROWS ? loadMore : moveEnd}
        >
          {calls.length < MAX_ROWS ? "Load earlier calls" : "Continue from the oldest"}
        </Button>
      )}
    </Group>
  );
}

function NoCalls({ filter, onFilter }: Pick<CallListProps, "filter" | "onFilter">): ReactNode {
  const isOff = useRpc(CallLogService.method.getCallStats, {}).data?.historyDisabled;
  const whyNone =
    isOff && "history.enabled is false in config.yaml, so only destructive and approved calls are kept.";
  return isFiltered(filter) ? (
    <NoMatch onFilter={onFilter}>{whyNone}</NoMatch>
  ) : (
    <Empty title="No calls yet" icon={Activity} action={<ButtonLink to="/tools">Try a tool</ButtonLink>}>
      {whyNone || "Each call of a tool appears here as it ends."}
    </Empty>
  );
}

function NoMatch({
  onFilter,
  children,
}: Pick<CallListProps, "onFilter"> & { readonly children: ReactNode }): ReactNode {
  return (
    <Empty
      title="No calls match"
      icon={SearchX}
      action={
        <Button variant="default" onClick={() => onFilter(NO_FILTER)}>
          Clear the filters
        </Button>
      }
    >
      {children}
    </Empty>
  );
}

/** What the daemon found wrong with the typed filters. Empty for any other failure. */
function mistakesIn(error: unknown): string {
  const mistakes = Object.entries({ Tool: "/tool", Caller: "/caller" }).flatMap(([label, field]) => {
    const mistake = errorAt(error, field);
    return mistake ? `${label}: ${mistake}` : [];
  });
  return mistakes.join(". ");
}
