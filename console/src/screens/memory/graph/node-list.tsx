import { Text } from "@mantine/core";
import { getRouteApi, Link, useNavigate } from "@tanstack/react-router";
import { Route, Search } from "lucide-react";
import type { ReactNode } from "react";
import { GraphService } from "#gen/graph";
import { SearchService } from "#gen/search";
import { usePagedRpc, useRpc } from "../../../api/queries.js";
import { excerpt } from "../../../text/excerpt.js";
import { FilterInput } from "../../../ui/filter-input.js";
import { Panel } from "../../../ui/page.js";
import { PagedList } from "../../../ui/paged.js";
import { Loaded } from "../../../ui/states.js";
import { VirtualList } from "../../../ui/virtual-list.js";
import { useStack } from "../stack.js";
import classes from "./graph.module.css";

const route = getRouteApi("/memory/graph");
const ROW_HEIGHT_PX = 40;
const MAX_MATCHES = 100;

export function NodeList(): ReactNode {
  const [{ q }, navigate, stackId] = [route.useSearch(), useNavigate(), useStack()];
  const listed = usePagedRpc(GraphService.method.listNodes, { stackId }, "nodes", { enabled: !q });
  const request = { query: q, corpora: ["nodes"], limit: MAX_MATCHES, stackId };
  const found = useRpc(SearchService.method.search, request, { enabled: !!q, keepPrevious: true });
  const empty = (
    <Text c="dimmed" p="md">
      {q ? "No node matches." : "No nodes."}
    </Text>
  );
  return (
    <>
      <FilterInput
        type="search"
        aria-label="Search nodes"
        placeholder="Search nodes"
        leftSection={<Search size={16} aria-hidden />}
        asYouType
        value={q}
        onChange={(next) =>
          navigate({ to: ".", search: (old: object) => ({ ...old, q: next }), replace: !!q && !!next })
        }
      />
      <Panel flush fill>
        {q ? (
          <Loaded query={found}>
            {({ hits }) =>
              hits.length === 0 ? (
                empty
              ) : (
                <VirtualList
                  label="Matching nodes"
                  items={hits}
                  itemKey={({ id }) => id}
                  rowHeightPx={ROW_HEIGHT_PX}
                >
                  {({ id, content }) => <Row id={id} label={excerpt(content)} />}
                </VirtualList>
              )
            }
          </Loaded>
        ) : (
          <PagedList
            label="Nodes"
            query={listed}
            empty={empty}
            itemKey={({ id }) => id}
            rowHeightPx={ROW_HEIGHT_PX}
          >
            {({ id, label }) => <Row id={id} label={excerpt(label)} />}
          </PagedList>
        )}
      </Panel>
    </>
  );
}

function Row({ id, label }: { readonly id: string; readonly label: string }): ReactNode {
  const search = route.useSearch();
  return (
    <div className={classes.row}>
      <Link to="/memory/graph" search={{ ...search, node: id, to: undefined }} className="list-row">
        <Text truncate pr={24}>
          {label}
        </Text>
      </Link>
      {search.node && search.node !== id && (
        <Link
          to="/memory/graph"
          search={{ ...search, to: id }}
          className={classes.path}
          aria-label={`Find a path to ${label}`}
          title="Find a path to this node"
        >
          <Route size={15} aria-hidden />
        </Link>
      )}
    </div>
  );
}
