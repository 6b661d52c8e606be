import { Text } from "@mantine/core";
import { getRouteApi } from "@tanstack/react-router";
import { Blocks, Plus, Search, SearchX } from "lucide-react";
import type { ReactNode } from "react";
import type { PluginStatus } from "#gen/admin";
import { excerpt } from "../../text/excerpt.js";
import { formatCount } from "../../text/format.js";
import { type Column, DataTable } from "../../ui/data-table.js";
import { FilterInput } from "../../ui/filter-input.js";
import { ButtonLink, TextLink } from "../../ui/links.js";
import { Page, Panel } from "../../ui/page.js";
import { StateBadge } from "../../ui/state-badge.js";
import { Empty, Loaded } from "../../ui/states.js";
import classes from "./plugins.module.css";
import { usePlugins } from "./queries.js";
import { originOf, problemsOf, stateOf } from "./state.js";

const route = getRouteApi("/plugins/");

const COLUMNS: readonly Column<PluginStatus>[] = [
  { title: "Plugin", cell: (plugin) => <NameCell plugin={plugin} /> },
  {
    title: "State",
    width: 120,
    cell: (plugin) => <StateBadge tone={stateOf(plugin).tone}>{stateOf(plugin).word}</StateBadge>,
  },
  { title: "Version", width: 90, wideOnly: true, cell: ({ version }) => version },
  {
    title: "Tools",
    width: 70,
    align: "right",
    wideOnly: true,
    cell: ({ tools }) => formatCount(tools.length),
  },
  { title: "Sandbox", width: 90, wideOnly: true, cell: ({ sandbox }) => sandbox },
  {
    title: "Origin",
    width: "28%",
    wideOnly: true,
    cell: (plugin) => (
      <Text c="dimmed" className={classes.clamped} title={originOf(plugin)}>
        {originOf(plugin)}
      </Text>
    ),
  },
];

export function PluginsPage(): ReactNode {
  const { q = "" } = route.useSearch();
  const navigate = route.useNavigate();
  const plugins = usePlugins();
  const matches = (plugin: PluginStatus): boolean =>
    `${plugin.name} ${plugin.description} ${stateOf(plugin).word}`.toLowerCase().includes(q.toLowerCase());
  return (
    <Page
      title="Plugins"
      description="What runs, and what it may do."
      actions={
        <>
          <FilterInput
            asYouType
            type="search"
            aria-label="Search the plugins"
            placeholder="Search"
            leftSection={<Search size={15} aria-hidden />}
            value={q}
            onChange={(text) => navigate({ search: { q: text }, replace: true })}
          />
          <ButtonLink to="/plugins/add/source" leftSection={<Plus size={16} aria-hidden />}>
            Add a plugin
          </ButtonLink>
        </>
      }
    >
      <Loaded query={plugins}>
        {({ plugins: all }) => (
          <Panel flush>
            <DataTable
              label="Plugins"
              rows={all.filter(matches)}
              rowKey={({ name }) => name}
              columns={COLUMNS}
              empty={
                all.length > 0 ? (
                  <Empty title="No plugin matches" icon={SearchX} />
                ) : (
                  <Empty title="No plugins yet" icon={Blocks}>
                    Add one from a folder, Git, npm or PyPI, or mount an MCP server.
                  </Empty>
                )
              }
            />
          </Panel>
        )}
      </Loaded>
    </Page>
  );
}

function NameCell({ plugin }: { readonly plugin: PluginStatus }): ReactNode {
  const [problem] = problemsOf(plugin);
  return (
    <>
      <TextLink to="/plugins/$name" params={{ name: plugin.name }} fw={600}>
        {plugin.name}
      </TextLink>
      <Text size="xs" c={problem ? "var(--mantine-color-error)" : "dimmed"} className={classes.clamped}>
        {excerpt(problem ?? plugin.description)}
      </Text>
    </>
  );
}
