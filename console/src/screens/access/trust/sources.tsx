import { Button, Group, TextInput } from "@mantine/core";
import { useNavigate } from "@tanstack/react-router";
import { Search, ShieldCheck } from "lucide-react";
import { type FormEvent, type ReactNode, useState } from "react";
import { type SourceScores, TrustService } from "#gen/trust";
import { usePagedRpc } from "../../../api/queries.js";
import { useCan, useIdentity } from "../../../api/session.js";
import { excerpt } from "../../../text/excerpt.js";
import type { Column } from "../../../ui/data-table.js";
import { Panel } from "../../../ui/page.js";
import { PagedTable } from "../../../ui/paged.js";
import { Empty } from "../../../ui/states.js";
import { AccessFrame } from "../frame.js";
import { SourceLink } from "../source-link.js";
import { Score, Standing } from "./score.js";
import { DISTRUSTED_BELOW } from "./scores.js";

const { listSources } = TrustService.method;

const COLUMNS: Column<SourceScores>[] = [
  { title: "Source", cell: ({ source }) => <SourceLink source={source} /> },
  {
    title: "Standing",
    cell: ({ distrusted, scores }) => <Standing distrusted={distrusted} general={scores.general} />,
  },
  { title: "General", wideOnly: true, cell: ({ scores }) => <Score value={scores.general} /> },
  { title: "Memory", cell: ({ scores }) => <Score value={scores.memory} /> },
  {
    title: "Other domains",
    wideOnly: true,
    cell: ({ scores: { general: _, memory: __, ...others } }) =>
      excerpt(
        Object.entries(others)
          .map((entry) => entry.join(" "))
          .join(", "),
      ),
  },
];

export function SourcesPage(): ReactNode {
  const [can, { principal }] = [useCan(), useIdentity()];
  return (
    <AccessFrame
      section="Sources"
      intro={`Each plugin, client and trigger has a score from 0 to 1. Under ${DISTRUSTED_BELOW} in memory it is distrusted, and what it wrote is hidden.`}
      actions={<LookUp />}
    >
      <Panel flush fill>
        {can(listSources) ? (
          <Sources />
        ) : (
          <Empty icon={Search} title="Look up a source by its name">
            Only the operator can list them. Yours is <SourceLink source={principal} />.
          </Empty>
        )}
      </Panel>
    </AccessFrame>
  );
}

function Sources(): ReactNode {
  const query = usePagedRpc(listSources, {}, "sources");
  const empty = (
    <Empty icon={ShieldCheck} title="No sources yet">
      Add a plugin or make a token, and it appears here.
    </Empty>
  );
  return (
    <PagedTable
      label="Sources"
      query={query}
      columns={COLUMNS}
      rowKey={({ source }) => source}
      empty={empty}
    />
  );
}

function LookUp(): ReactNode {
  const navigate = useNavigate();
  const [name, setName] = useState("");
  const submit = (event: FormEvent): void => {
    event.preventDefault();
    void navigate({ to: "/access/sources/$source", params: { source: name.trim() } });
  };
  return (
    <form onSubmit={submit}>
      <Group gap="xs" wrap="nowrap">
        <TextInput
          aria-label="Source or other entity"
          placeholder="plugin:name, or any entity"
          w={220}
          value={name}
          onChange={({ target }) => setName(target.value)}
        />
        <Button type="submit" variant="default" disabled={!name.trim()}>
          Look up
        </Button>
      </Group>
    </form>
  );
}
