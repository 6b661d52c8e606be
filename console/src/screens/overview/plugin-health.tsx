import { Text } from "@mantine/core";
import { Link } from "@tanstack/react-router";
import type { ReactNode } from "react";
import type { PluginStatus } from "#gen/admin";
import { formatCount } from "../../text/format.js";
import { TextLink } from "../../ui/links.js";
import { Panel } from "../../ui/page.js";
import { StateBadge } from "../../ui/state-badge.js";
import { problemsOf, stateOf } from "../plugins/state.js";
import classes from "./overview.module.css";

const MAX_SHOWN = 6;

export function PluginHealth({ plugins }: { readonly plugins: readonly PluginStatus[] }): ReactNode {
  const rank = (plugin: PluginStatus): number =>
    problemsOf(plugin).length > 0 ? 0 : plugin.state === "available" ? 2 : 1;
  const shown = plugins.toSorted((a, b) => rank(a) - rank(b)).slice(0, MAX_SHOWN);
  const active = plugins.filter(({ state }) => state === "active").length;
  const idle = plugins.filter(({ state }) => state === "idle").length;
  return (
    <Panel
      title="Plugins"
      flush
      actions={
        plugins.length > 0 && (
          <TextLink to="/plugins">
            {formatCount(active)} of {formatCount(plugins.length)} active
            {idle > 0 && `, ${formatCount(idle)} idle`}
          </TextLink>
        )
      }
    >
      {plugins.length === 0 && (
        <Text c="dimmed" p="md">
          There are no plugins yet.
        </Text>
      )}
      <div className={classes.rows}>
        {shown.map((plugin) => {
          const { name, tools, restarts } = plugin;
          const { word, tone } = stateOf(plugin);
          return (
            <Link key={name} to="/plugins/$name" params={{ name }} className="list-row">
              <Text fw={500} flex={1} truncate>
                {name}
              </Text>
              <Text size="xs" c="dimmed">
                {restarts > 0 && `${formatCount(restarts)} ${restarts === 1 ? "restart" : "restarts"}, `}
                {formatCount(tools.length)} {tools.length === 1 ? "tool" : "tools"}
              </Text>
              <StateBadge tone={tone}>{word}</StateBadge>
            </Link>
          );
        })}
      </div>
    </Panel>
  );
}
