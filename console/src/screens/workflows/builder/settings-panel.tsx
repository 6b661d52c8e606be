import { Button, Divider, Group, PasswordInput, Stack, Text, TextInput } from "@mantine/core";
import { Trash2 } from "lucide-react";
import { type FormEvent, type ReactNode, useState } from "react";
import { AdminService } from "#gen/admin";
import { WorkflowService } from "#gen/workflows";
import { useRpc, useRpcMutation } from "../../../api/queries.js";
import { useCan } from "../../../api/session.js";
import { confirm } from "../../../ui/confirm.js";
import { notifyDone, notifyFailure } from "../../../ui/notify.js";
import { Failed, Loaded } from "../../../ui/states.js";
import { asText, setIn } from "../model/file.js";
import { IconButton, SidePanel } from "../side-panel.js";
import { useEditor } from "./editor.js";
import { ProseField, TextField } from "./fields.js";

const { listSecrets, setPluginSecret, deleteSecret } = AdminService.method;
/** Its warnings name the secrets that are missing. */
const REFRESH = { invalidates: [WorkflowService.method.checkWorkflow] };

interface SettingsPanelProps {
  /** The name that it is saved under, if it is. */
  readonly savedName: string | undefined;
  onClose(): void;
}

export function SettingsPanel({ savedName, onClose }: SettingsPanelProps): ReactNode {
  const { file } = useEditor();
  const can = useCan();
  return (
    <SidePanel title="Settings" onClose={onClose}>
      <TextField
        path={["name"]}
        label="Name"
        description={`Once saved, it is also the tool workflow.${asText(file.name)}.`}
        write={(each, name) => setIn(each, ["name"], name ?? "")}
      />
      <ProseField
        path={["description"]}
        label="Description"
        description="Agents read this to choose it as a tool."
      />
      {can(setPluginSecret) && (
        <>
          <Divider label="Secrets" labelPosition="left" />
          <Text size="xs" c="dimmed">
            A step's input can hold one as <span className="mono">$&#123;secret:KEY&#125;</span>. Its value is
            never shown again.
          </Text>
          {savedName ? (
            <Secrets name={`workflow.${savedName}`} />
          ) : (
            <Text c="dimmed">Save the workflow to set one.</Text>
          )}
        </>
      )}
    </SidePanel>
  );
}

function Secrets({ name }: { readonly name: string }): ReactNode {
  const query = useRpc(listSecrets, { name });
  const [setting, deleting] = [
    useRpcMutation(setPluginSecret, REFRESH),
    useRpcMutation(deleteSecret, REFRESH),
  ];
  const [key, setKey] = useState("");
  const [value, setValue] = useState("");

  const submit = (event: FormEvent): void => {
    event.preventDefault();
    const onSuccess = (): void => {
      notifyDone(`The secret ${key} is set`);
      setKey("");
      setValue("");
    };
    setting.mutate({ name, key, value, keep: true }, { onSuccess });
  };
  const remove = async (doomed: string): Promise<void> => {
    const body = "Steps and webhooks that use it will fail until it is set again.";
    if (await confirm({ title: `Delete the secret ${doomed}?`, body, action: "Delete" }))
      deleting.mutate(
        { name, key: doomed },
        { onError: (error) => notifyFailure("It was not deleted", error) },
      );
  };

  return (
    <>
      <Loaded query={query}>
        {({ secrets }) =>
          secrets.map((secret) => (
            <Group key={secret.key} justify="space-between" wrap="nowrap">
              <div className="prose">
                <span className="mono">{secret.key}</span> {secret.problem}
              </div>
              <IconButton
                icon={Trash2}
                label={`Delete the secret ${secret.key}`}
                onClick={() => remove(secret.key)}
              />
            </Group>
          ))
        }
      </Loaded>
      <Stack component="form" gap="xs" onSubmit={submit}>
        <TextInput
          label="Key"
          autoComplete="off"
          value={key}
          onChange={({ target }) => setKey(target.value)}
        />
        <PasswordInput
          label="Value"
          autoComplete="off"
          value={value}
          onChange={({ target }) => setValue(target.value)}
        />
        {setting.error && <Failed error={setting.error} />}
        <Button type="submit" variant="default" disabled={!key || !value} loading={setting.isPending}>
          Set the secret
        </Button>
      </Stack>
    </>
  );
}
