import { Button, TextInput } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { getRouteApi } from "@tanstack/react-router";
import { Search, SearchX, Wrench } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useEffect, useMemo, useRef, useState } from "react";
import { AdminService } from "#gen/admin";
import { type Tool, ToolService } from "#gen/tools";
import { useRpc } from "../../api/queries.js";
import { useCan } from "../../api/session.js";
import { ButtonLink } from "../../ui/links.js";
import { Page, Panel } from "../../ui/page.js";
import { Empty, Failed, Loaded, Loading } from "../../ui/states.js";
import { VirtualList } from "../../ui/virtual-list.js";
import { Categories } from "./categories.js";
import { categoriesOf, entriesOf, toolsMatching } from "./filter.js";
import { useAllTools, useLiveTools } from "./queries.js";
import { ToolRow } from "./tool-row.js";
import styles from "./tools.module.css";

const route = getRouteApi("/tools/");
/** With fewer matches than this, the daemon is asked for as many related tools. */
const FEW = 10;
const PAUSE_MS = 250;

export function ToolsPage(): ReactNode {
  useLiveTools();
  const all = useAllTools();
  return (
    <Page title="Tools" description="Find a tool, and try it." fill>
      <Loaded query={all}>{(tools) => (tools.length > 0 ? <Browser tools={tools} /> : <NoTools />)}</Loaded>
    </Page>
  );
}

function NoTools(): ReactNode {
  const mayAdd = useCan()(AdminService.method.addPlugin);
  return (
    <Panel fill>
      <Empty
        title="There are no tools"
        icon={Wrench}
        action={mayAdd && <ButtonLink to="/plugins">Go to Plugins</ButtonLink>}
      >
        {mayAdd
          ? "Tools come from plugins and workflows."
          : "Your token may call none of those that are there."}
      </Empty>
    </Panel>
  );
}

function Browser({ tools }: { readonly tools: readonly Tool[] }): ReactNode {
  const { category = "" } = route.useSearch();
  const navigate = route.useNavigate();
  const [query, setQuery] = useQueryText();
  const list = useRef<HTMLDivElement>(null);

  const entries = useMemo(() => entriesOf(tools), [tools]);
  const matches = useMemo(() => toolsMatching(entries, query), [entries, query]);
  const { related, isSearching, error } = useRelated(query.trim(), matches);
  const found = useMemo(() => [...matches, ...related], [matches, related]);
  const categories = useMemo(() => categoriesOf(found, category), [found, category]);
  const shown = useMemo(
    () => (category ? found.filter(({ definition }) => definition?.category === category) : found),
    [found, category],
  );

  const enterList = (event: KeyboardEvent): void => {
    const [first] = shown;
    if (!first || event.nativeEvent.isComposing || !["Enter", "ArrowDown"].includes(event.key)) return;
    event.preventDefault();
    if (event.key === "Enter") void navigate({ to: "/tools/$id", params: { id: first.id } });
    else list.current?.querySelector("a")?.focus();
  };
  const nothing = (
    <Empty
      title="No tool matches"
      icon={SearchX}
      action={
        <Button
          variant="default"
          onClick={() => navigate({ to: "/tools", search: found.length > 0 ? { q: query } : {} })}
        >
          {found.length > 0 ? "Look in all categories" : "Show all tools"}
        </Button>
      }
    />
  );
  return (
    <>
      <TextInput
        type="search"
        aria-label="Search tools"
        placeholder="Search by name, or say what you want to do"
        leftSection={<Search size={16} aria-hidden />}
        value={query}
        onChange={({ target }) => setQuery(target.value)}
        onKeyDown={enterList}
      />
      {error && <Failed title="Related tools could not be looked for" error={error} />}
      <div className={styles.browser}>
        <Categories categories={categories} chosen={category} />
        <div ref={list} className={styles.list}>
          <Panel flush fill>
            {shown.length > 0 ? (
              <VirtualList
                key={`${category}\n${query}`}
                label="Tools"
                items={shown}
                itemKey={({ id }) => id}
                rowHeightPx={62}
              >
                {(tool) => <ToolRow tool={tool} isRelated={related.includes(tool)} />}
              </VirtualList>
            ) : isSearching ? (
              <Loading />
            ) : (
              nothing
            )}
          </Panel>
        </div>
      </div>
    </>
  );
}

/** The URL follows the text a moment later, so the text is state of its own, or typing would lose letters. */
function useQueryText(): [string, (text: string) => void] {
  const { q = "", category } = route.useSearch();
  const navigate = route.useNavigate();
  const [text, setText] = useState(q);
  const onItsWay = useRef<string>(undefined);
  useEffect(() => {
    if (onItsWay.current === undefined) setText(q);
    else if (onItsWay.current === q && text === q) onItsWay.current = undefined;
  }, [q, text]);
  const type = (typed: string): void => {
    onItsWay.current = typed;
    setText(typed);
    void navigate({ to: "/tools", search: { q: typed || undefined, category }, replace: true });
  };
  return [text, type];
}

function useRelated(
  query: string,
  matches: readonly Tool[],
): { related: Tool[]; isSearching: boolean; error: Error | null } {
  const [settled] = useDebouncedValue(query, PAUSE_MS);
  const isWanted = query !== "" && matches.length < FEW;
  const enabled = isWanted && settled === query;
  const { data, error } = useRpc(ToolService.method.searchTools, { query, limit: FEW }, { enabled });
  const related = useMemo(
    () => (isWanted && data ? data.tools.filter(({ id }) => !matches.some((tool) => tool.id === id)) : []),
    [isWanted, data, matches],
  );
  return { related, isSearching: isWanted && !data && !error, error };
}
