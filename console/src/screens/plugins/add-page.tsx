import { Alert, Button, Checkbox, Group, Radio, Stack, Text } from "@mantine/core";
import { getRouteApi } from "@tanstack/react-router";
import { type FormEvent, type ReactNode, useEffect, useRef, useState } from "react";
import { AdminService } from "#gen/admin";
import { stream } from "../../api/client.js";
import { BackLink } from "../../ui/back-link.js";
import { TextLink } from "../../ui/links.js";
import { Page, Panel } from "../../ui/page.js";
import { useUnsavedGuard } from "../../ui/unsaved.js";
import { ChangePanel } from "./change-panel.js";
import { ADDING, dismissIfEnded, runChange, useChange } from "./changes.js";
import classes from "./plugins.module.css";
import { usePlugins } from "./queries.js";
import { type SourceFields, type SourceKind, sourceOf } from "./source.js";
import { KINDS, SourceInputs } from "./source-fields.js";

const route = getRouteApi("/plugins/add/source");

export function AddPluginPage(): ReactNode {
  const { kind = "path" } = route.useSearch();
  const navigate = route.useNavigate();
  const [fields, setFields] = useState<SourceFields>({});
  const [problems, setProblems] = useState<SourceFields>({});
  const [link, setLink] = useState(false);
  const [replace, setReplace] = useState(false);
  const [namesBefore, setNamesBefore] = useState<readonly string[]>();
  const [added, setAdded] = useState<string>();
  const state = useChange(ADDING)?.state.name;
  const plugins = usePlugins();
  const names = plugins.data?.plugins.map(({ name }) => name);
  // A plugin that only fails to activate stays installed, so that it can be configured.
  const leftInstalled =
    (state === "failed" && namesBefore && names?.filter((name) => !namesBefore.includes(name))) || [];
  useUnsavedGuard(Object.values(fields).some(Boolean) && state !== "running" && leftInstalled.length === 0);
  // As an effect it leaves alone someone who has gone to another page meanwhile.
  useEffect(() => {
    if (added) void navigate({ to: "/plugins/$name", params: { name: added }, ignoreBlocker: true });
  }, [added, navigate]);
  // A failure that has been seen does not greet the next plugin's form.
  useEffect(() => () => dismissIfEnded(ADDING), []);
  // The longer forms reach the bottom of the window, and would hide what follows them.
  const outcome = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (state) outcome.current?.scrollIntoView({ block: "nearest" });
  }, [state]);

  const add = async (event: FormEvent): Promise<void> => {
    event.preventDefault();
    const { source, problems: found } = sourceOf(kind, fields);
    setProblems(found);
    if (!source || state === "running") return;
    setNamesBefore(names);
    const request = { source, link: link && kind === "path", replace };
    const plugin = await runChange(ADDING, {
      title: "Installation",
      canCancel: true,
      attempt: (acceptPermissions, signal) =>
        stream(AdminService.method.addPlugin, { ...request, acceptPermissions }, { signal }),
    });
    setAdded(plugin?.name);
  };

  return (
    <Page
      title="Add a plugin"
      description="It is installed, built and started."
      back={<BackLink to="/plugins">All plugins</BackLink>}
    >
      <Panel>
        <form className={classes.addForm} onSubmit={add}>
          <Radio.Group
            label="From"
            value={kind}
            onChange={(next) => navigate({ search: { kind: next as SourceKind }, replace: true })}
          >
            <Stack gap="sm" mt="xs">
              {Object.entries(KINDS).map(([value, { title }]) => (
                <Radio key={value} value={value} label={title} />
              ))}
            </Stack>
          </Radio.Group>
          <Stack maw={620}>
            <SourceInputs kind={kind} fields={fields} problems={problems} onChange={setFields} />
            {kind === "path" && (
              <Checkbox
                label="Run it from where it is"
                description="No copy is made, so a reload picks up your edits."
                checked={link}
                onChange={({ target }) => setLink(target.checked)}
              />
            )}
            <Checkbox
              label="Replace an installed plugin of the same name"
              description="Its config and data are kept."
              checked={replace}
              onChange={({ target }) => setReplace(target.checked)}
            />
            <Group wrap="nowrap">
              <Button type="submit" flex="none" loading={state === "running" || plugins.isLoading}>
                Add
              </Button>
              <Text size="xs" c="dimmed">
                Outside the sandbox, a plugin and its build have all the rights of the daemon's user.
              </Text>
            </Group>
          </Stack>
        </form>
      </Panel>
      <Stack ref={outcome}>
        {leftInstalled.map((name) => (
          <Alert key={name} title={`${name} is installed, but did not start`}>
            It may need{" "}
            <TextLink to="/plugins/$name" params={{ name }} search={{ tab: "config" }}>
              its config
            </TextLink>{" "}
            or{" "}
            <TextLink to="/plugins/$name" params={{ name }} search={{ tab: "secrets" }}>
              a secret
            </TextLink>
            .
          </Alert>
        ))}
        <ChangePanel changeKey={ADDING} />
      </Stack>
    </Page>
  );
}
