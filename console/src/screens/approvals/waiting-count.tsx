import type { ReactNode } from "react";
import { ApprovalService } from "#gen/approvals";
import { useRpc } from "../../api/queries.js";
import { StateBadge } from "../../ui/state-badge.js";

const MOST_COUNTED = 99;
/** It is on every screen, and a stream would take one of the browser's six connections for good. */
const POLL_MS = 3000;

export function WaitingCount(): ReactNode {
  const { data } = useRpc(
    ApprovalService.method.listApprovals,
    { pageSize: MOST_COUNTED },
    { pollMs: POLL_MS },
  );
  if (!data?.approvals.length) return null;
  const count = `${data.approvals.length}${data.nextPageToken && "+"}`;
  return (
    <span role="img" aria-label={`${count} waiting`} style={{ display: "flex" }}>
      <StateBadge tone="warning">{count}</StateBadge>
    </span>
  );
}
