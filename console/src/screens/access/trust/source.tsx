import { Alert, Group, Text } from "@mantine/core";
import { getRouteApi } from "@tanstack/react-router";
import type { ReactNode } from "react";
import { type TrustAssessment, TrustService } from "#gen/trust";
import { usePagedRpc, useRpc } from "../../../api/queries.js";
import { useCan, useIdentity } from "../../../api/session.js";
import { excerpt } from "../../../text/excerpt.js";
import { BackLink } from "../../../ui/back-link.js";
import { type Column, DataTable } from "../../../ui/data-table.js";
import { ButtonLink, TextLink } from "../../../ui/links.js";
import { Page, Panel } from "../../../ui/page.js";
import { PagedTable } from "../../../ui/paged.js";
import { Loaded } from "../../../ui/states.js";
import { Time } from "../../../ui/time.js";
import { SourceLink } from "../source-link.js";
import { Impact } from "./impact.js";
import { Score, Standing } from "./score.js";
import { isSource } from "./scores.js";

const { getTrust, getTrustHistory, getTrustImpact, listSources, setTrust } = TrustService.method;
const route = getRouteApi("/access/sources/$source");

const SCORE: Column<TrustAssessment>[] = [
  { title: "Domain", width: "20%", cell: ({ domain }) => excerpt(domain) },
  { title: "Score", width: "20%", cell: ({ score }) => <Score value={score} /> },
];

const HISTORY: Column<TrustAssessment>[] = [
  ...SCORE,
  {
    title: "Evidence",
    cell: ({ evidence = "" }) => <span className="prose">{excerpt(evidence, 2000)}</span>,
  },
  { title: "Set by", wideOnly: true, cell: ({ source }) => source },
  { title: "When", align: "right", cell: ({ updatedAt }) => <Time value={updatedAt} /> },
];

export function SourcePage(): ReactNode {
  const { source } = route.useParams();
  const [can, { principal }] = [useCan(), useIdentity()];
  const hasImpact = can(getTrustImpact) && isSource(source);
  const mayChange = can(setTrust) && source !== "operator" && (principal === "operator" || !isSource(source));
  const current = useRpc(getTrust, { entity: source });
  const history = usePagedRpc(getTrustHistory, { entity: source }, "assessments");
  const impact = useRpc(getTrustImpact, { source }, { enabled: hasImpact });
  const general = current.data?.assessments.find(({ domain }) => domain === "general")?.score;
  const change = { to: "/access/sources/$source/change", params: { source } } as const;
  const changeColumn: Column<TrustAssessment> = {
    title: "Actions",
    align: "right",
    cell: ({ domain, score }) => (
      <TextLink {...change} search={{ domain, score: String(score) }} aria-label={`Change ${domain}`}>
        Change
      </TextLink>
    ),
  };
  const actions = mayChange && (
    <>
      <ButtonLink {...change} variant="default">
        Set a score
      </ButtonLink>
      {impact.data?.distrusted === true && (
        <ButtonLink {...change} search={{ domain: general === 0 ? "general" : "memory", score: "0.5" }}>
          Trust again…
        </ButtonLink>
      )}
      {impact.data?.distrusted === false && (
        <ButtonLink {...change} search={{ domain: "memory", score: "0" }} variant="light" color="red">
          Distrust…
        </ButtonLink>
      )}
    </>
  );
  const nothing = (text: string): ReactNode => (
    <Text c="dimmed" p="md">
      {text}
    </Text>
  );
  return (
    <Page
      title={excerpt(source)}
      back={<BackLink to="/access">Trust and access</BackLink>}
      badge={impact.data && <Standing distrusted={impact.data.distrusted} general={general} />}
      description={describe(source)}
      actions={actions}
    >
      {can(listSources) && !isSource(source) && <Namesakes name={source} />}
      <Panel title="Scores" flush>
        <Loaded query={current}>
          {({ assessments }) => (
            <DataTable
              label="Scores"
              rows={assessments}
              columns={mayChange ? [...SCORE, changeColumn] : SCORE}
              rowKey={({ id }) => id}
              empty={nothing("No score has been set.")}
            />
          )}
        </Loaded>
      </Panel>
      {hasImpact && <Impact source={source} query={impact} />}
      <Panel title="History" flush>
        <PagedTable
          label="History"
          query={history}
          columns={HISTORY}
          rowKey={({ id }) => id}
          empty={nothing("Each change of a score is kept here.")}
        />
      </Panel>
    </Page>
  );
}

/** Someone who looks up "crm" most likely means plugin:crm, on which a score for "crm" has no effect. */
function Namesakes({ name }: { readonly name: string }): ReactNode {
  const sources = useRpc(listSources, { pageSize: 1000 }).data?.sources ?? [];
  const namesakes = sources.filter(({ source }) => source.endsWith(`:${name.toLowerCase()}`));
  if (namesakes.length === 0) return null;
  return (
    <Alert color="yellow">
      <Group gap="xs">
        A score set here has no effect on a source of the same name. You may be looking for:
        {namesakes.map(({ source }) => (
          <SourceLink key={source} source={source} />
        ))}
      </Group>
    </Alert>
  );
}

function describe(entity: string): string {
  if (entity === "operator") return "The operator is always fully trusted.";
  return isSource(entity)
    ? "A domain without a score goes by the general one, which is 0.5 until it is set."
    : "Not a plugin, client or trigger: its scores are only a record in the active stack.";
}
