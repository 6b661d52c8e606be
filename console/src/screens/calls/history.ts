// Reads the history of calls: its newest end as it grows, and the pages before that.
import type { MessageInitShape } from "@bufbuild/protobuf";
import { type UseQueryResult, useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { useEffect, useMemo, useState } from "react";
import { CallLogService, type CallRecord, type ReadCallLogRequestSchema } from "#gen/calls";
import type { TenonError } from "#sdk/errors";
import { stream } from "../../api/client.js";
import { keyOf, requestKey } from "../../api/queries.js";
import { type StreamState, useStream } from "../../api/streams.js";
import { extendFeed, type Feed, startFeed } from "./feed.js";
import type { FilterRequest } from "./filter.js";

const { readCallLog } = CallLogService.method;
/** It has to fit the stream's first message, which holds 256. */
const FIRST_CALLS = 200;
const PAGE_CALLS = 500;
const REST_MS = 1000;

interface HistoryPage {
  /** The newest first. */
  readonly calls: readonly CallRecord[];
  readonly nextPageToken: string;
}

async function readPage(
  request: MessageInitShape<typeof ReadCallLogRequestSchema>,
  signal: AbortSignal,
): Promise<HistoryPage> {
  const calls: CallRecord[] = [];
  let nextPageToken = "";
  for await (const batch of stream(readCallLog, request, { signal })) {
    calls.push(...batch.calls);
    nextPageToken ||= batch.nextPageToken;
  }
  return { calls: calls.reverse(), nextPageToken };
}

export function useLatestCalls(pollMs?: number): UseQueryResult<readonly CallRecord[]> {
  return useQuery({
    queryKey: [...keyOf(readCallLog), "latest"],
    queryFn: async ({ signal }) => (await readPage({ last: FIRST_CALLS }, signal)).calls,
    refetchInterval: pollMs,
  });
}

/** A full feed rests and then begins again at the newest calls, so a flood costs the page little. */
export function useFeed(filter: FilterRequest): StreamState & { readonly feed: Feed | undefined } {
  const [feed, setFeed] = useState<Feed>();
  const isFull = feed?.isFull ?? false;
  useEffect(() => {
    if (!isFull) return undefined;
    const timer = setTimeout(() => setFeed((full) => full && { ...full, isFull: false }), REST_MS);
    return () => clearTimeout(timer);
  }, [isFull]);
  const state = useStream(
    readCallLog,
    { ...filter, last: FIRST_CALLS, follow: true },
    {
      enabled: !isFull,
      onMessage: (batch, isFirst) =>
        setFeed((before) => (isFirst || !before ? startFeed(batch) : extendFeed(before, batch))),
    },
  );
  return { ...state, feed };
}

export interface EarlierCalls {
  readonly calls: readonly CallRecord[];
  readonly hasMore: boolean;
  readonly isLoading: boolean;
  readonly error: TenonError | null;
  loadMore(): void;
}

/** The calls before a feed's, a page at a time and only when asked. */
export function useEarlierCalls(filter: FilterRequest, pageToken: string): EarlierCalls {
  const { data, error, hasNextPage, fetchStatus, fetchNextPage } = useInfiniteQuery({
    queryKey: [...keyOf(readCallLog), requestKey(readCallLog.input, { ...filter, pageToken })],
    queryFn: ({ pageParam, signal }) =>
      readPage({ ...filter, last: PAGE_CALLS, pageToken: pageParam }, signal),
    initialPageParam: pageToken,
    getNextPageParam: (page) => page.nextPageToken || undefined,
    enabled: false,
    gcTime: 0,
    structuralSharing: false,
  });
  const hasMore = data ? hasNextPage : pageToken !== "";
  return {
    calls: useMemo(() => data?.pages.flatMap((page) => page.calls) ?? [], [data]),
    hasMore,
    isLoading: fetchStatus !== "idle",
    error,
    loadMore: () => void (hasMore && fetchNextPage({ cancelRefetch: false })),
  };
}
