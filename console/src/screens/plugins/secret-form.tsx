import { Button, Checkbox, Stack, Textarea, TextInput } from "@mantine/core";
import { type FormEvent, type ReactNode, type Ref, useState } from "react";
import { AdminService } from "#gen/admin";
import { useRpcMutation } from "../../api/queries.js";
import { confirm } from "../../ui/confirm.js";
import { notifyDone } from "../../ui/notify.js";
import { Panel } from "../../ui/page.js";
import { Failed } from "../../ui/states.js";
import { useUnsavedGuard } from "../../ui/unsaved.js";
import classes from "./plugins.module.css";

interface SecretFormProps {
  readonly name: string;
  readonly secretKey: string;
  onKeyChange(key: string): void;
  /** The key has a value already. */
  readonly replaces: boolean;
  readonly valueInput: Ref<HTMLTextAreaElement>;
}

export function SecretForm({
  name,
  secretKey,
  onKeyChange,
  replaces,
  valueInput,
}: SecretFormProps): ReactNode {
  const [value, setValue] = useState("");
  const [keep, setKeep] = useState(true);
  const setting = useRpcMutation(AdminService.method.setPluginSecret);
  useUnsavedGuard(value !== "");
  const key = secretKey.trim();
  const canSave = key !== "" && value !== "" && !setting.isPending;

  const save = async (event: FormEvent): Promise<void> => {
    event.preventDefault();
    if (!canSave) return;
    const body = "Its present value cannot be read back first.";
    if (replaces && !(await confirm({ title: `Replace the secret ${key}?`, body, action: "Replace" })))
      return;
    const onSuccess = (): void => {
      setValue("");
      onKeyChange("");
      // The mutation would go on holding the value.
      setting.reset();
      notifyDone(`Set the secret ${key}`);
    };
    setting.mutate({ name, key, value, keep }, { onSuccess });
  };

  return (
    <Panel title="Set a secret">
      <form onSubmit={save}>
        <Stack gap="sm">
          <TextInput
            label="Key"
            placeholder="api_token"
            autoComplete="off"
            spellCheck={false}
            value={secretKey}
            onChange={({ target }) => onKeyChange(target.value)}
          />
          {/* A password input would drop the line breaks of a private key, and have the browser offer to save it. */}
          <Textarea
            ref={valueInput}
            label="Value"
            description="It is never shown again. A pasted value keeps its line breaks."
            classNames={{ input: classes.masked }}
            rows={1}
            autoComplete="off"
            spellCheck={false}
            value={value}
            onChange={({ target }) => setValue(target.value)}
            onKeyDown={(event) =>
              event.key === "Enter" && !event.shiftKey && !event.nativeEvent.isComposing && save(event)
            }
          />
          <Checkbox
            label="Keep it over restarts"
            description="It is stored encrypted. Otherwise only the daemon's memory holds it."
            checked={keep}
            onChange={({ target }) => setKeep(target.checked)}
          />
          {setting.error && <Failed title="The secret was not set" error={setting.error} />}
          <div>
            <Button type="submit" disabled={!key || !value} loading={setting.isPending}>
              Save secret
            </Button>
          </div>
        </Stack>
      </form>
    </Panel>
  );
}
