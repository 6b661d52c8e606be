import { Stack } from "@mantine/core";
import type { ReactNode } from "react";
import { AdminService } from "#gen/admin";
import { ApprovalService } from "#gen/approvals";
import { EventService } from "#gen/events";
import { invalidate, useRpc } from "../../api/queries.js";
import { useStream } from "../../api/streams.js";
import { Page } from "../../ui/page.js";
import { Loaded } from "../../ui/states.js";
import { Time } from "../../ui/time.js";
import { FirstSteps } from "./first-steps.js";
import classes from "./overview.module.css";
import { PluginHealth } from "./plugin-health.js";
import { Summary } from "./summary.js";
import { Traffic } from "./traffic.js";
import { Waiting } from "./waiting.js";

const { getStatus } = AdminService.method;
const { listApprovals } = ApprovalService.method;
/** A change of health has no event. Each request asks every plugin, so it is not made often. */
const POLL_MS = 15_000;

export function OverviewPage(): ReactNode {
  const status = useRpc(getStatus, {}, { pollMs: POLL_MS });
  const approvals = useRpc(listApprovals, { pageSize: 20 }, { pollMs: POLL_MS });
  useStream(
    EventService.method.readEvents,
    { types: ["plugin.state", "approval.*"], follow: true },
    {
      onMessage({ events }, isFirst) {
        if (isFirst || events.some(({ type }) => type === "plugin.state")) void invalidate(getStatus);
        if (isFirst || events.some(({ type }) => type !== "plugin.state")) void invalidate(listApprovals);
      },
    },
  );
  const { version, startedAt } = status.data ?? {};
  return (
    <Page
      title="Overview"
      description={
        version ? (
          <>
            Tenon {version}, started <Time value={startedAt} />.
          </>
        ) : (
          "Whether all is well, at a glance."
        )
      }
    >
      <Loaded query={status}>
        {(data) => (
          <Stack gap="md">
            <Summary status={data} approvals={approvals.data} />
            <FirstSteps plugins={data.plugins} />
          </Stack>
        )}
      </Loaded>
      <Traffic />
      <div className={classes.pair}>
        {status.data && <PluginHealth plugins={status.data.plugins} />}
        <Waiting query={approvals} />
      </div>
    </Page>
  );
}
