import { Text } from "@mantine/core";
import { Link } from "@tanstack/react-router";
import { BadgeCheck, ChevronRight } from "lucide-react";
import type { ReactNode } from "react";
import { type Approval, ApprovalService } from "#gen/approvals";
import { usePagedRpc } from "../../api/queries.js";
import { spellOutHidden } from "../../text/hidden.js";
import { Page, Panel } from "../../ui/page.js";
import { Empty, Failed, Loaded } from "../../ui/states.js";
import { Time } from "../../ui/time.js";
import { VirtualList } from "../../ui/virtual-list.js";
import styles from "./approvals.module.css";
import { useLiveApprovals } from "./events.js";

const PREVIEW_LENGTH = 200;

/** It has no buttons that decide, since its rows move as calls come and go, and show only part of an input. */
export function ApprovalsPage(): ReactNode {
  const live = useLiveApprovals();
  const waiting = usePagedRpc(ApprovalService.method.listApprovals, {}, "approvals");
  const loadMore = (): void => {
    if (waiting.hasNextPage) void waiting.fetchNextPage();
  };
  return (
    <Page title="Approvals" description="Calls that wait for a person, the oldest first." fill>
      {live.status === "failed" && <Failed title="New calls will not appear here" error={live.error} />}
      <Loaded query={waiting}>
        {(approvals) => (
          <Panel flush fill>
            {approvals.length === 0 ? (
              <Empty title="No call waits for approval" icon={BadgeCheck}>
                A call appears here as soon as a rule with <span className="mono">then: ask</span> in
                config.yaml holds it.
              </Empty>
            ) : (
              <VirtualList
                label="Waiting calls"
                items={approvals}
                itemKey={({ id }) => id}
                rowHeightPx={84}
                onEndReached={loadMore}
              >
                {(approval) => <Row approval={approval} />}
              </VirtualList>
            )}
          </Panel>
        )}
      </Loaded>
    </Page>
  );
}

function Row({ approval }: { readonly approval: Approval }): ReactNode {
  const { id, caller, tool, inputJson, reason, requestedAt, expiresAt } = approval;
  return (
    <Link to="/approvals/$id" params={{ id }} className="list-row">
      <div className={styles.summary}>
        <div>
          <b>{caller}</b> asks to call <b>{tool}</b>
        </div>
        <div className={`mono ${styles.preview}`}>
          {inputJson ? spellOutHidden(inputJson.slice(0, PREVIEW_LENGTH)) : "A large input"}
        </div>
        <Text size="xs" c="dimmed">
          {reason && `${reason} · `}Asked <Time value={requestedAt} /> · Expires <Time value={expiresAt} />
        </Text>
      </div>
      <Text span c="var(--mantine-color-anchor)" fw={500} visibleFrom="sm">
        Review
      </Text>
      <ChevronRight size={16} aria-hidden />
    </Link>
  );
}
