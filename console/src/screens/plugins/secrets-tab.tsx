import { Button, Group, Stack, Text } from "@mantine/core";
import { KeyRound } from "lucide-react";
import { type ReactNode, useRef, useState } from "react";
import { AdminService, type PluginSecret } from "#gen/admin";
import { useRpc, useRpcMutation } from "../../api/queries.js";
import { confirm } from "../../ui/confirm.js";
import { type Column, DataTable } from "../../ui/data-table.js";
import { notifyFailure } from "../../ui/notify.js";
import { Panel } from "../../ui/page.js";
import { StateBadge, type Tone } from "../../ui/state-badge.js";
import { Empty, Loaded } from "../../ui/states.js";
import classes from "./plugins.module.css";
import { SecretForm } from "./secret-form.js";

const { getPluginConfig, listSecrets, deleteSecret } = AdminService.method;

const ORIGINS: Readonly<Record<string, readonly [string, Tone]>> = {
  kept: ["Stored encrypted", "good"],
  memory: ["Until the daemon stops", "busy"],
  config: ["From config.yaml", "neutral"],
  missing: ["Missing", "bad"],
};

const isSet = ({ origin }: PluginSecret): boolean => origin === "kept" || origin === "memory";

export function SecretsTab({ name }: { readonly name: string }): ReactNode {
  const config = useRpc(getPluginConfig, { name });
  const stored = useRpc(listSecrets, { name }).data?.secrets;
  const deletion = useRpcMutation(deleteSecret);
  const [key, setKey] = useState("");
  const valueInput = useRef<HTMLTextAreaElement>(null);

  const choose = (chosen: string): void => {
    setKey(chosen);
    valueInput.current?.focus();
  };
  const remove = async (doomed: string): Promise<void> => {
    const body = `${name} loses it at once, and its value cannot be brought back.`;
    if (!(await confirm({ title: `Delete the secret ${doomed}?`, body, action: "Delete" }))) return;
    await deletion
      .mutateAsync({ name, key: doomed })
      .catch((error) => notifyFailure(`${doomed} was not deleted`, error));
  };
  const columns: readonly Column<PluginSecret>[] = [
    { title: "Key", cell: (secret) => <span className="mono prose">{secret.key}</span> },
    {
      title: "Value",
      cell: (secret) => {
        const [text, tone] = ORIGINS[secret.origin] ?? [secret.origin, "neutral"];
        const problem = stored?.find((each) => each.key === secret.key && each.problem)?.problem;
        return problem ? (
          <Text c="var(--mantine-color-error)">{problem}</Text>
        ) : (
          <StateBadge tone={tone}>{text}</StateBadge>
        );
      },
    },
    {
      title: "Actions",
      align: "right",
      cell: (secret) => {
        const verb = isSet(secret) ? "Replace" : "Set";
        return (
          <Group gap={6} justify="flex-end">
            <Button
              variant="default"
              size="compact-xs"
              aria-label={`${verb} ${secret.key}`}
              onClick={() => choose(secret.key)}
            >
              {verb}
            </Button>
            {isSet(secret) && (
              <Button
                variant="default"
                size="compact-xs"
                aria-label={`Delete ${secret.key}`}
                onClick={() => remove(secret.key)}
              >
                Delete
              </Button>
            )}
          </Group>
        );
      },
    },
  ];

  return (
    <Stack>
      <Loaded query={config}>
        {({ secrets }) => (
          <div className={classes.pair}>
            <Panel title="Secrets" flush>
              <DataTable
                label="Secrets"
                rows={secrets}
                rowKey={(secret) => secret.key}
                columns={columns}
                empty={
                  <Empty title="No secrets" icon={KeyRound}>
                    Its manifest names none, though its code may still ask for one.
                  </Empty>
                }
              />
            </Panel>
            <SecretForm
              name={name}
              secretKey={key}
              onKeyChange={setKey}
              replaces={secrets.some((secret) => secret.key === key.trim() && isSet(secret))}
              valueInput={valueInput}
            />
          </div>
        )}
      </Loaded>
    </Stack>
  );
}
