// What the event log tells of approvals.
import { useQuery } from "@tanstack/react-query";
import { useRef } from "react";
import { ApprovalService } from "#gen/approvals";
import { EventService } from "#gen/events";
import { stream } from "../../api/client.js";
import { keyOf, queryClient } from "../../api/queries.js";
import { type StreamState, useStream } from "../../api/streams.js";
import { parseJson } from "../../text/json.js";

const { readEvents } = EventService.method;
const DECISIONS_SEARCHED = 1000;

/** Has the approvals read again whenever one comes or goes. */
export function useLiveApprovals(): StreamState {
  const refresh = useRef({ isRunning: false, isDue: false }).current;
  const readAgain = async (): Promise<void> => {
    refresh.isDue = true;
    if (refresh.isRunning) return;
    refresh.isRunning = true;
    const filter = { queryKey: keyOf(ApprovalService), type: "active" } as const;
    while (refresh.isDue) {
      // A read that began before the event may miss it, but is left to finish so that a flood starves none.
      refresh.isDue = queryClient.isFetching(filter) > 0;
      await queryClient.invalidateQueries(filter, { cancelRefetch: false });
    }
    refresh.isRunning = false;
  };
  return useStream(
    readEvents,
    { types: ["approval.*"], follow: true },
    { onMessage: ({ events, missed }, isFirst) => (isFirst || missed || events.length > 0) && readAgain() },
  );
}

/** The data of an `approval.decided` event. */
export interface Outcome {
  readonly id: string;
  readonly decision: "approved" | "denied" | "withdrawn";
  /** Empty if nobody decided. */
  readonly decided_by: string;
  readonly reason: string;
}

/** How an approval that is gone was settled. It is null if the latest events do not say. */
export function useOutcome(id: string): Outcome | null | undefined {
  const { data, isError } = useQuery<Outcome | null>({
    // With this key it is looked for again at each event, until it is found.
    queryKey: [...keyOf(ApprovalService), "outcome", id],
    enabled: ({ state }) => !state.data,
    queryFn: async ({ signal }) => {
      const request = { types: ["approval.decided"], last: DECISIONS_SEARCHED };
      for await (const { events } of stream(readEvents, request, { signal })) {
        const found = events.map(({ dataJson }) => parseJson(dataJson) as Outcome).find((it) => it.id === id);
        if (found) return found;
      }
      return null;
    },
  });
  return data ?? (isError ? null : data);
}
