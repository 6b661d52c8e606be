import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import { keepPreviousData, type UseQueryResult, useQuery } from "@tanstack/react-query";
import { CallLogService, type GetCallStatsResponse } from "#gen/calls";
import { call } from "../../api/client.js";
import { keyOf } from "../../api/queries.js";
import { PERIODS, type PeriodKey, startOf } from "./periods.js";

const { getCallStats } = CallLogService.method;

/** The period's start moves with the clock, so it is worked out for each request and is not in the key. */
export function useCallStats(key: PeriodKey): UseQueryResult<GetCallStatsResponse> {
  const period = PERIODS[key];
  return useQuery({
    queryKey: [...keyOf(getCallStats), key],
    queryFn: ({ signal }) => {
      const since = timestampFromMs(startOf(period, Date.now()));
      return call(getCallStats, { since, bucketMinutes: period.bucketMinutes }, { signal });
    },
    refetchInterval: period.bucketMinutes <= 5 ? 5000 : 30_000,
    placeholderData: keepPreviousData,
  });
}
