import { CallLogService } from "#gen/calls";
import { unlessAborted, within } from "../../base/waiting.js";
import { chunks } from "../../store/rows.js";
import type { Call } from "../../tools/history/blocks.js";
import type { History } from "../../tools/history/history.js";
import { callTree, checkRead, lastBlockId, nextCalls, pageOfCalls } from "../../tools/history/queries.js";
import { callStats } from "../../tools/history/stats.js";
import { type Implementation, implement } from "../service.js";

const DEFAULT_LAST = 50;
const MAX_LAST = 100_000;
const CALLS_PER_MESSAGE = 256;
/** Only this broker's writes wake a follower, so it polls for those of others. */
const POLL_MS = 1000;

export function callLogService(history: History): Implementation {
  const { store } = history;
  return implement(CallLogService, {
    async readCallLog(request, { signal }, send) {
      const sendAll = async (calls: readonly Call[], pageToken = ""): Promise<void> => {
        let nextPageToken = pageToken;
        for (const some of chunks(calls, CALLS_PER_MESSAGE)) {
          signal.throwIfAborted();
          await send({
            calls: some.map((call) => ({ ...call.record(), input: "", output: "" })),
            nextPageToken,
          });
          nextPageToken = "";
        }
      };
      checkRead(request, {
        page_token: request.follow && request.pageToken !== "" && "cannot be given with follow",
      });
      await history.flush();
      let afterId = await store.read(lastBlockId);
      const { calls: last, nextPageToken } = await pageOfCalls(
        store,
        request,
        Math.min(request.last ?? DEFAULT_LAST, MAX_LAST),
        afterId,
        signal,
      );
      // The first message goes out even when empty: it tells a follower that it will hear of all later calls.
      await (last.length > 0 ? sendAll(last.splice(0), nextPageToken) : send({}));
      while (request.follow) {
        const written = history.writes.next();
        try {
          const next = await store.read((db) => nextCalls(db, request, afterId));
          await sendAll(next.calls);
          if (next.afterId === afterId) await within(POLL_MS, unlessAborted(signal, written.promise));
          signal.throwIfAborted();
          afterId = next.afterId;
        } finally {
          written.stop();
        }
      }
    },
    getCall: ({ id }) => history.flush().then(() => callTree(store, id)),
    async getCallStats(request, { signal }) {
      await history.flush();
      return { ...(await callStats(store, request, signal)), historyDisabled: !history.isEnabled };
    },
  });
}
