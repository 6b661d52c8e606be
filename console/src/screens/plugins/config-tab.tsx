import { Button, Group, Stack, Text } from "@mantine/core";
import { lazy, type ReactNode, Suspense, useState } from "react";
import { AdminService, type GetPluginConfigResponse } from "#gen/admin";
import { Reason } from "#sdk/reasons";
import { hasReason } from "../../api/errors.js";
import { invalidate, useRpc, useRpcMutation } from "../../api/queries.js";
import { untilPresent } from "../../api/session.js";
import { notifyDone } from "../../ui/notify.js";
import { Panel } from "../../ui/page.js";
import { Failed, Loaded, Loading } from "../../ui/states.js";
import { confirmDiscard, useUnsavedGuard } from "../../ui/unsaved.js";
import { configChanges } from "./config-changes.js";

const { getPluginConfig, setPluginConfig } = AdminService.method;

const SchemaForm = lazy(async () => {
  await untilPresent();
  return { default: (await import("../../form/schema-form.js")).SchemaForm };
});

export function ConfigTab({ name }: { readonly name: string }): ReactNode {
  const config = useRpc(getPluginConfig, { name });
  return (
    <Stack>
      <Loaded query={config}>
        {(saved) => (
          <Suspense fallback={<Loading />}>
            <ConfigForm name={name} saved={saved} />
          </Suspense>
        )}
      </Loaded>
    </Stack>
  );
}

function ConfigForm({
  name,
  saved,
}: {
  readonly name: string;
  readonly saved: GetPluginConfigResponse;
}): ReactNode {
  // A draft is compared with the config that it began from, which may have changed since.
  const [draft, setDraft] = useState<{ readonly base: string; readonly json: string }>();
  // The form fills in required defaults by itself, and that is nobody's work to lose.
  const [isTouched, setTouched] = useState(false);
  const [isSaving, setSaving] = useState(false);
  const saving = useRpcMutation(setPluginConfig);
  const changes = draft ? configChanges(draft.base, draft.json) : [];
  const isUnsaved = isTouched && changes?.length !== 0;
  useUnsavedGuard(isUnsaved);
  const refused = hasReason(saving.error, Reason.InvalidConfig) ? (saving.error?.violations ?? []) : [];

  const reset = (): void => {
    setDraft(undefined);
    setTouched(false);
    saving.reset();
  };
  const save = async (): Promise<void> => {
    if (!changes?.length || isSaving) return;
    setSaving(true);
    const isSaved = await saving.mutateAsync({ name, changes }).catch(() => false);
    if (isSaved) {
      // The draft stays until the saved config is here to take its place.
      await invalidate(getPluginConfig);
      reset();
      notifyDone(`Saved the config of ${name}`);
    }
    setSaving(false);
  };

  return (
    <Panel>
      <Stack maw={720}>
        {!saved.schemaJson && (
          <Text c="dimmed">Its manifest has no config_schema, so any JSON object is accepted.</Text>
        )}
        <div
          onInputCapture={() => setTouched(true)}
          onKeyDownCapture={() => setTouched(true)}
          onClickCapture={() => setTouched(true)}
        >
          <SchemaForm
            label="Config"
            schemaJson={saved.schemaJson}
            json={draft?.json ?? saved.configJson}
            violations={refused.length > 0 ? refused : saved.violations}
            disabled={isSaving}
            onChange={(json) => setDraft({ base: draft?.base ?? saved.configJson, json })}
            onSubmit={save}
          />
        </div>
        {saving.error && refused.length === 0 && (
          <Failed title="The config was not saved" error={saving.error} />
        )}
        <Group gap="xs">
          <Button disabled={!changes?.length} loading={isSaving} onClick={save}>
            Save
          </Button>
          <Button
            variant="default"
            disabled={!isUnsaved || isSaving}
            onClick={async () => (await confirmDiscard()) && reset()}
          >
            Discard
          </Button>
          <Text
            size="xs"
            role="status"
            c={changes && refused.length === 0 ? "dimmed" : "var(--mantine-color-error)"}
          >
            {!changes
              ? "The config has to be a JSON object."
              : refused.length > 0
                ? "Nothing was saved. Fix what is marked, and save again."
                : "Saving writes config.yaml, and tells a running plugin at once."}
          </Text>
        </Group>
      </Stack>
    </Panel>
  );
}
