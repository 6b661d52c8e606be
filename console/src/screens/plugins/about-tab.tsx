import { Stack, Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { PluginStatus, ReplicaStatus } from "#gen/admin";
import { JsonView } from "../../ui/code-view.js";
import { type Column, DataTable } from "../../ui/data-table.js";
import { TextLink } from "../../ui/links.js";
import { Facts, Panel } from "../../ui/page.js";
import { StateBadge } from "../../ui/state-badge.js";
import { PermissionList } from "./permission-list.js";
import classes from "./plugins.module.css";
import { originOf, stateOf } from "./state.js";

const REPLICA_COLUMNS: readonly Column<ReplicaStatus>[] = [
  { title: "Replica", cell: ({ number }) => number },
  {
    title: "State",
    cell: (replica) => <StateBadge tone={stateOf(replica).tone}>{stateOf(replica).word}</StateBadge>,
  },
  { title: "Process", align: "right", cell: ({ pid }) => pid },
  { title: "Restarts", align: "right", cell: ({ restarts }) => restarts },
  { title: "Running calls", align: "right", cell: ({ runningCalls }) => runningCalls },
];

export function AboutTab({ plugin }: { readonly plugin: PluginStatus }): ReactNode {
  const { name, installed, health, permissions, replicas } = plugin;
  return (
    <div className={classes.pair}>
      <Stack>
        <Panel title="State">
          <Facts
            facts={{
              Health: health && (health.message || (health.healthy ? "Healthy" : "Unhealthy")),
              Process: replicas.length > 0 ? undefined : (plugin.pid ?? "None"),
              Restarts: plugin.restarts,
              Debugging: plugin.debugging && "On, so its health checks and deadlines are suspended",
              Capabilities: plugin.capabilities.join(", "),
              Commands: plugin.commands.map((command) => command.name).join(", "),
            }}
          />
          {health?.detailsJson && health.detailsJson !== "{}" && (
            <Stack mt="sm">
              <JsonView label="Details of its health" json={health.detailsJson} maxHeight={200} />
            </Stack>
          )}
        </Panel>
        {replicas.length > 0 && (
          <Panel title="Replicas" flush>
            <DataTable
              label="Replicas"
              rows={replicas}
              // During a reload, a replica and its successor have the same number.
              rowKey={(replica) => String(replicas.indexOf(replica))}
              columns={REPLICA_COLUMNS}
              empty={null}
            />
          </Panel>
        )}
        <Panel title="Origin">
          <Facts
            facts={{
              Version: plugin.version,
              From: originOf(plugin) !== plugin.path && originOf(plugin),
              "Resolved to": installed?.resolved,
              "Signed by": installed && (installed.signer || "No signature was checked"),
              Digest: installed && <span className="mono">{installed.digest}</span>,
              "Previous version": installed?.previousVersion,
              "Runs from": plugin.path,
            }}
          />
        </Panel>
      </Stack>
      <Panel
        title="Permissions"
        actions={
          <TextLink to="/access/sources/$source" params={{ source: `plugin:${name}` }}>
            Its trust
          </TextLink>
        }
      >
        <Stack gap="sm">
          {permissions.length > 0 ? (
            <PermissionList permissions={permissions} />
          ) : (
            <Text>It may ask nothing of the broker.</Text>
          )}
          <Text c="dimmed">
            {plugin.sandbox === "strict"
              ? "Its process is confined to the sandbox."
              : "It is not in the sandbox, so its process has all the rights of the daemon's user."}
          </Text>
        </Stack>
      </Panel>
    </div>
  );
}
