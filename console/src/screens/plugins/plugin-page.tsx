import { Alert, Stack, Tabs } from "@mantine/core";
import { getRouteApi } from "@tanstack/react-router";
import { SearchX, TriangleAlert } from "lucide-react";
import { type ReactNode, useState } from "react";
import { AdminService, type PluginStatus } from "#gen/admin";
import { useRpc } from "../../api/queries.js";
import { readable } from "../../text/excerpt.js";
import { BackLink } from "../../ui/back-link.js";
import { ButtonLink } from "../../ui/links.js";
import { Page } from "../../ui/page.js";
import { StateBadge } from "../../ui/state-badge.js";
import { Empty, Failed, Loaded } from "../../ui/states.js";
import { AboutTab } from "./about-tab.js";
import { PluginActions } from "./actions.js";
import { ChangePanel } from "./change-panel.js";
import { ConfigTab } from "./config-tab.js";
import { LogTab } from "./log-tab.js";
import classes from "./plugins.module.css";
import { POLL_MS, usePlugins } from "./queries.js";
import { SecretsTab } from "./secrets-tab.js";
import { problemsOf, stateOf } from "./state.js";
import { ToolsTab } from "./tools-tab.js";

const route = getRouteApi("/plugins/$name");

const TABS = { about: "About", tools: "Tools", log: "Log", config: "Config", secrets: "Secrets" } as const;

export function PluginPage(): ReactNode {
  const { name } = route.useParams();
  const plugins = usePlugins();
  const plugin = plugins.data?.plugins.find((each) => each.name === name);
  if (plugin) return <PluginView key={name} plugin={plugin} error={plugins.error} />;
  return (
    <Page title={name} back={<BackLink to="/plugins">All plugins</BackLink>}>
      <Loaded query={plugins}>{() => <Empty title="There is no such plugin" icon={SearchX} />}</Loaded>
    </Page>
  );
}

function PluginView({
  plugin,
  error,
}: {
  readonly plugin: PluginStatus;
  readonly error: unknown;
}): ReactNode {
  const { name } = plugin;
  const { tab = "about" } = route.useSearch();
  const navigate = route.useNavigate();
  const withheld = useRpc(AdminService.method.listWithheldTools, { name }, { pollMs: POLL_MS });
  // A form stays once it has been opened, so that another tab does not lose what was typed into it.
  const [opened, setOpened] = useState([tab]);
  if (!opened.includes(tab)) setOpened([...opened, tab]);
  const { word, tone } = stateOf(plugin);
  const problems = problemsOf(plugin);
  return (
    <Page
      title={name}
      description={
        plugin.description && <div className={classes.description}>{readable(plugin.description)}</div>
      }
      back={<BackLink to="/plugins">All plugins</BackLink>}
      badge={<StateBadge tone={tone}>{word}</StateBadge>}
      actions={<PluginActions plugin={plugin} />}
    >
      {Boolean(error) && <Failed error={error} />}
      {problems.length > 0 && (
        <Alert color={tone === "bad" ? "red" : "yellow"} icon={<TriangleAlert size={18} aria-hidden />}>
          <Stack gap={6} align="flex-start" className={classes.problems}>
            {problems.map((problem) => (
              <div key={problem} className="prose">
                {problem}
              </div>
            ))}
            {plugin.state === "failed" && <strong>Once the cause is fixed, reload it.</strong>}
            {Boolean(withheld.data?.tools.length) && tab !== "tools" && (
              <ButtonLink
                to="/plugins/$name"
                params={{ name }}
                search={{ tab: "tools" }}
                variant="default"
                size="xs"
              >
                Review the changes
              </ButtonLink>
            )}
          </Stack>
        </Alert>
      )}
      <ChangePanel changeKey={name} />
      <Tabs
        value={tab}
        onChange={(next) => navigate({ search: { tab: next as keyof typeof TABS }, resetScroll: false })}
        classNames={{ list: classes.tabs }}
      >
        <Tabs.List>
          {Object.entries(TABS).map(([value, title]) => (
            <Tabs.Tab key={value} value={value} px={{ base: 10, xs: "md" }}>
              {title}
            </Tabs.Tab>
          ))}
        </Tabs.List>
        <Tabs.Panel value="about">{tab === "about" && <AboutTab plugin={plugin} />}</Tabs.Panel>
        <Tabs.Panel value="tools">
          {tab === "tools" && <ToolsTab plugin={plugin} withheld={withheld} />}
        </Tabs.Panel>
        <Tabs.Panel value="log">{tab === "log" && <LogTab name={name} />}</Tabs.Panel>
        <Tabs.Panel value="config">{opened.includes("config") && <ConfigTab name={name} />}</Tabs.Panel>
        <Tabs.Panel value="secrets">{opened.includes("secrets") && <SecretsTab name={name} />}</Tabs.Panel>
      </Tabs>
    </Page>
  );
}
