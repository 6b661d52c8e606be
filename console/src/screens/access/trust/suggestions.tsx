import { Text } from "@mantine/core";
import { Lightbulb } from "lucide-react";
import type { ReactNode } from "react";
import { TrustService, type TrustSuggestion } from "#gen/trust";
import { useRpc } from "../../../api/queries.js";
import { excerpt } from "../../../text/excerpt.js";
import { type Column, DataTable } from "../../../ui/data-table.js";
import { TextLink } from "../../../ui/links.js";
import { Panel } from "../../../ui/page.js";
import { Empty, Loaded } from "../../../ui/states.js";
import { AccessFrame } from "../frame.js";
import { SourceLink } from "../source-link.js";
import { Score } from "./score.js";

const COLUMNS: Column<TrustSuggestion>[] = [
  { title: "Source", cell: ({ source }) => <SourceLink source={source} /> },
  { title: "Domain", cell: ({ domain }) => excerpt(domain) },
  { title: "Now", cell: ({ current }) => <Score value={current} /> },
  { title: "Suggested", cell: ({ suggested }) => <Score value={suggested} /> },
  { title: "Evidence", wideOnly: true, cell: ({ evidence }) => evidence },
  {
    title: "Actions",
    align: "right",
    cell: ({ source, domain, current, suggested, evidence }) =>
      current === suggested ? (
        <Text c="dimmed">No change</Text>
      ) : (
        <TextLink
          to="/access/sources/$source/change"
          params={{ source }}
          search={{ domain, score: String(suggested), evidence: `Suggested: ${evidence}` }}
        >
          Review
        </TextLink>
      ),
  },
];

export function SuggestionsPage(): ReactNode {
  return (
    <AccessFrame
      section="Suggestions"
      intro="Scores proposed from how often a source was corrected, and its calls approved or denied. None applies until you set it."
    >
      <Suggestions />
    </AccessFrame>
  );
}

function Suggestions(): ReactNode {
  const query = useRpc(TrustService.method.listTrustSuggestions, {});
  const empty = (
    <Empty icon={Lightbulb} title="Nothing to suggest yet">
      No source has written a memory or asked for an approval.
    </Empty>
  );
  return (
    <Panel flush fill>
      <Loaded query={query}>
        {({ suggestions }) => (
          <DataTable
            label="Suggestions"
            rows={suggestions}
            columns={COLUMNS}
            rowKey={({ source, domain }) => `${source} ${domain}`}
            empty={empty}
          />
        )}
      </Loaded>
    </Panel>
  );
}
