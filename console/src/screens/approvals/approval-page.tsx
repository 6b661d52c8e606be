import { getRouteApi } from "@tanstack/react-router";
import { type ReactNode, useState } from "react";
import { type Approval, ApprovalService } from "#gen/approvals";
import { ToolService } from "#gen/tools";
import { Reason } from "#sdk/reasons";
import { hasReason } from "../../api/errors.js";
import { useRpc } from "../../api/queries.js";
import { useCan } from "../../api/session.js";
import { spellOutHidden } from "../../text/hidden.js";
import { BackLink } from "../../ui/back-link.js";
import { TextLink } from "../../ui/links.js";
import { Facts, Page, Panel } from "../../ui/page.js";
import { StateBadge } from "../../ui/state-badge.js";
import { Loaded } from "../../ui/states.js";
import { Time } from "../../ui/time.js";
import styles from "./approvals.module.css";
import { Decide } from "./decide.js";
import { useLiveApprovals } from "./events.js";
import { InputView } from "./input-view.js";
import { Settled } from "./settled.js";

const route = getRouteApi("/approvals/$id");
const { listTools } = ToolService.method;

export function ApprovalPage(): ReactNode {
  const { id } = route.useParams();
  useLiveApprovals();
  return <Review key={id} id={id} />;
}

function Review({ id }: { readonly id: string }): ReactNode {
  const { view } = route.useSearch();
  const navigate = route.useNavigate();
  // One that is gone never comes back, so it is not asked for again.
  const [isSettled, setSettled] = useState(false);
  const query = useRpc(ApprovalService.method.getApproval, { id }, { enabled: !isSettled });
  if (!isSettled && hasReason(query.error, Reason.ApprovalNotFound)) setSettled(true);
  const showAscii = (isOn: boolean): void =>
    void navigate({
      to: "/approvals/$id",
      params: { id },
      search: { view: isOn ? "ascii" : undefined },
      replace: true,
      resetScroll: false,
    });
  const request = (approval: Approval): ReactNode => (
    <>
      <Request approval={approval} isSettled={isSettled} />
      <InputView json={approval.inputJson} isAscii={view === "ascii"} onAsciiChange={showAscii} />
    </>
  );
  return (
    <Page
      title="Review a call"
      back={<BackLink to="/approvals">Approvals</BackLink>}
      badge={query.data && !isSettled && <StateBadge tone="warning">Waiting</StateBadge>}
    >
      <div className={styles.review}>
        {(query.data || !isSettled) && (
          <Loaded query={{ ...query, error: isSettled ? null : query.error }}>{request}</Loaded>
        )}
        {/* The buttons follow the input, so that nobody reaches them without passing all of it. */}
        {isSettled ? <Settled id={id} /> : query.data && <Decide id={id} />}
      </div>
    </Page>
  );
}

function Request({ approval, isSettled }: { approval: Approval; isSettled: boolean }): ReactNode {
  const { caller, tool, chain, rule, reason, stackId, operationId, requestedAt, expiresAt } = approval;
  const can = useCan();
  const described = useRpc(listTools, { id: tool, brief: true }, { enabled: can(listTools) });
  const definition = described.data?.tools[0]?.definition;
  return (
    <Panel>
      <p className={styles.question}>
        <b>{caller}</b> {isSettled ? "asked" : "asks"} to call <b>{tool}</b>
      </p>
      <Facts
        facts={{
          Tool: definition && (
            <>
              <TextLink to="/tools/$id" params={{ id: tool }}>
                {spellOutHidden(definition.title) || tool}
              </TextLink>{" "}
              {definition.destructive && <StateBadge tone="bad">Destructive</StateBadge>}
            </>
          ),
          "Led to by": chain.join(", "),
          "Held by": `Rule ${rule}${reason && `: ${reason}`}`,
          Stack: stackId,
          Operation: operationId && <span className="mono">{operationId}</span>,
          Asked: <Time value={requestedAt} />,
          Expires: !isSettled && <Time value={expiresAt} />,
        }}
      />
    </Panel>
  );
}
