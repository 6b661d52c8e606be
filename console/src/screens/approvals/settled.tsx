import { Alert, Group } from "@mantine/core";
import type { ReactNode } from "react";
import { ApprovalService } from "#gen/approvals";
import { useRpc } from "../../api/queries.js";
import { ButtonLink } from "../../ui/links.js";
import { Loading } from "../../ui/states.js";
import { type Outcome, useOutcome } from "./events.js";

const COLOURS = { approved: "green", denied: "red", withdrawn: "gray" };

/** It takes the place of the buttons. The next call is never put there, where a second click would decide it. */
export function Settled({ id }: { readonly id: string }): ReactNode {
  const outcome = useOutcome(id);
  const { data } = useRpc(ApprovalService.method.listApprovals, { pageSize: 2 });
  const next = data?.approvals.find((approval) => approval.id !== id);
  if (outcome === undefined) return <Loading />;
  const { title, detail } = wordsFor(outcome);
  return (
    <Alert
      role="status"
      styles={{ title: { color: "var(--mantine-color-text)" } }}
      color={outcome ? COLOURS[outcome.decision] : "gray"}
      title={title}
    >
      <div className="prose">{detail}</div>
      <Group gap="xs" mt="sm">
        {next && (
          <ButtonLink to="/approvals/$id" params={{ id: next.id }}>
            Review the next call
          </ButtonLink>
        )}
        <ButtonLink to="/approvals" activeOptions={{ exact: true }} variant="default">
          All approvals
        </ButtonLink>
      </Group>
    </Alert>
  );
}

function wordsFor(outcome: Outcome | null): { title: string; detail: string } {
  if (!outcome)
    return { title: "No call waits here", detail: "It may have been settled, or its caller may have left." };
  const { decision, decided_by: decider, reason } = outcome;
  if (decision === "withdrawn")
    return { title: "Withdrawn", detail: "Its caller stopped waiting, and it did not run." };
  if (decision === "approved") return { title: `Approved by ${decider}`, detail: "It may now run, once." };
  return { title: decider ? `Denied by ${decider}` : "Expired", detail: reason || "It did not run." };
}
