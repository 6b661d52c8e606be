import { Button, Checkbox, Menu } from "@mantine/core";
import { useRouter } from "@tanstack/react-router";
import { ChevronDown, Download, Play, RotateCw } from "lucide-react";
import type { ReactNode } from "react";
import { AdminService, type PluginStatus } from "#gen/admin";
import { stream } from "../../api/client.js";
import { useRpcMutation } from "../../api/queries.js";
import { confirm } from "../../ui/confirm.js";
import { notifyDone, notifyFailure } from "../../ui/notify.js";
import { dismissChange, runChange, useChange } from "./changes.js";

const { loadPlugin, reloadPlugin, updatePlugin, rollBackPlugin, unloadPlugin, removePlugin } =
  AdminService.method;

export function PluginActions({ plugin }: { readonly plugin: PluginStatus }): ReactNode {
  const { name, state, origin, installed } = plugin;
  const router = useRouter();
  const unloading = useRpcMutation(unloadPlugin);
  const removal = useRpcMutation(removePlugin);
  const isBusy = useChange(name)?.state.name === "running" || unloading.isPending || removal.isPending;
  const previous = installed?.previousVersion;

  const load = (): unknown =>
    runChange(name, { title: "Load", canCancel: false, attempt: () => stream(loadPlugin, { name }) });
  const reload = (): unknown =>
    runChange(name, {
      title: "Reload",
      canCancel: false,
      attempt: (acceptPermissions) => stream(reloadPlugin, { name, acceptPermissions }),
    });
  const update = (): unknown =>
    runChange(name, {
      title: "Update",
      canCancel: true,
      attempt: (acceptPermissions, signal) => stream(updatePlugin, { name, acceptPermissions }, { signal }),
    });
  const rollBack = async (): Promise<void> => {
    const body = `${previous ? `Version ${previous}` : "The earlier version"} comes back, and the present code is deleted. Config and data are kept.`;
    if (!(await confirm({ title: `Roll ${name} back?`, body, action: "Roll back" }))) return;
    await runChange(name, {
      title: "Rollback",
      canCancel: true,
      attempt: (acceptPermissions, signal) => stream(rollBackPlugin, { name, acceptPermissions }, { signal }),
    });
  };
  const unload = async (): Promise<void> => {
    const body = "It stops, and nobody can call its tools until it is loaded again. Nothing is deleted.";
    if (!(await confirm({ title: `Unload ${name}?`, body, action: "Unload", destructive: false }))) return;
    dismissChange(name);
    await unloading.mutateAsync({ name }).catch((error) => notifyFailure(`${name} was not unloaded`, error));
  };
  const remove = async (): Promise<void> => {
    const choice = await askToRemove(name);
    if (!choice) return;
    try {
      const { keptPath } = await removal.mutateAsync({ name, ...choice });
      dismissChange(name);
      notifyDone(keptPath ? `Removed ${name}. Its code is still in ${keptPath}` : `Removed ${name}`);
      // Stopping may take a while, in which the person may have gone elsewhere.
      if (router.matchRoute({ to: "/plugins/$name", params: { name } }, { includeSearch: false }))
        await router.navigate({ to: "/plugins", replace: true, ignoreBlocker: true });
    } catch (error) {
      notifyFailure(`${name} was not removed`, error);
    }
  };

  return (
    <>
      {state === "available" && (
        <Button disabled={isBusy} leftSection={<Play size={15} aria-hidden />} onClick={load}>
          Load
        </Button>
      )}
      {state !== "available" && (
        <Button
          variant={state === "failed" ? "filled" : "default"}
          disabled={isBusy}
          leftSection={<RotateCw size={15} aria-hidden />}
          onClick={reload}
        >
          Reload
        </Button>
      )}
      {installed && (
        <Button
          variant="default"
          disabled={isBusy}
          leftSection={<Download size={15} aria-hidden />}
          onClick={update}
        >
          Update
        </Button>
      )}
      <Menu position="bottom-end">
        <Menu.Target>
          <Button
            variant="default"
            loading={unloading.isPending || removal.isPending}
            rightSection={<ChevronDown size={15} aria-hidden />}
          >
            More
          </Button>
        </Menu.Target>
        <Menu.Dropdown>
          {previous !== undefined && (
            <Menu.Item disabled={isBusy} onClick={rollBack}>
              Roll back{previous && ` to ${previous}`}
            </Menu.Item>
          )}
          <Menu.Item disabled={state === "available"} onClick={unload}>
            Unload
          </Menu.Item>
          {origin !== "builtin" && (
            <Menu.Item c="var(--mantine-color-error)" onClick={remove}>
              Remove
            </Menu.Item>
          )}
        </Menu.Dropdown>
      </Menu>
    </>
  );
}

async function askToRemove(name: string): Promise<{ keepData: boolean } | undefined> {
  const choice = { keepData: false };
  const body = (
    <>
      This deletes its installed code, config, secrets, logs and data, and cannot be undone. The memories that
      it wrote stay.
      <Checkbox
        // The dialog may still hold the box of an earlier question.
        key={performance.now()}
        mt="md"
        label="Keep its data folder"
        onChange={({ target }) => {
          choice.keepData = target.checked;
        }}
      />
    </>
  );
  return (await confirm({ title: `Remove ${name}?`, body, action: "Remove" })) ? choice : undefined;
}
