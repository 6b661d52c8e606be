import { Button, Group, NativeSelect, SimpleGrid, Stack } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { useNavigate } from "@tanstack/react-router";
import { type ReactNode, useState } from "react";
import { type Memory, MemoryService } from "#gen/memory";
import { call } from "../../../api/client.js";
import { invalidate } from "../../../api/queries.js";
import { useCan } from "../../../api/session.js";
import { errorAt, FormFailure } from "../../../ui/field-errors.js";
import { ButtonLink } from "../../../ui/links.js";
import { notifyDone, notifyFailure } from "../../../ui/notify.js";
import { Panel } from "../../../ui/page.js";
import { useUnsavedGuard } from "../../../ui/unsaved.js";
import {
  COMMON_FIELDS,
  type Draft,
  draftOf,
  type Field,
  fieldsOf,
  KINDS,
  type Kind,
  kindOf,
  recordOf,
  withKind,
} from "../record.js";
import { useStack } from "../stack.js";
import { FieldInput } from "./field-input.js";

const { writeMemories, getMemory } = MemoryService.method;
const pointerOf = ({ path }: Field): string => `/records/0/${path}`;

export function MemoryForm({ corrects }: { readonly corrects?: Memory }): ReactNode {
  const [stack, can, navigate] = [useStack(), useCan(), useNavigate()];
  const [original] = useState(corrects?.record);
  const [kind, setKind] = useState<Kind>(original ? kindOf(original) : "note");
  // A correction does not rest on what the old memory did, unless its writer says so.
  const [first] = useState<Draft>(() => ({ ...draftOf(original), derived_from: "" }));
  const [draft, setDraft] = useState(first);
  const isChanged = fieldsOf(kind).some(({ path }) => (draft[path] ?? "") !== (first[path] ?? ""));
  const isUpdate = corrects && kind === "relationship";
  useUnsavedGuard(isChanged);

  const save = useMutation({
    async mutationFn(): Promise<void> {
      const record = recordOf(kind, draft, original);
      if (corrects && !isUpdate) record.supersedes = [corrects.id];
      const {
        ids: [id],
        warnings,
      } = await call(writeMemories, { records: [record], stackId: stack });
      if (!id) throw new Error("Nothing was stored, since no stack is active.");
      void invalidate(MemoryService);
      if (warnings.length > 0) notifyFailure("Saved, with a warning", warnings.join("\n"));
      else notifyDone("The memory is saved");
      const place = can(getMemory) ? { to: "/memory/$id", params: { id } } : { to: "/memory" };
      await navigate({ ...place, search: { stack }, ignoreBlocker: true, replace: true });
    },
  });

  const input = (field: Field): ReactNode => (
    <FieldInput
      key={field.path}
      field={field}
      text={draft[field.path] ?? ""}
      onChange={(text) => setDraft((old) => ({ ...old, [field.path]: text }))}
      error={errorAt(save.error, pointerOf(field))}
      disabled={isUpdate && field.required}
    />
  );
  const { hint, fields } = KINDS[kind];
  return (
    <form
      noValidate
      onSubmit={(event) => {
        event.preventDefault();
        save.mutate();
      }}
    >
      <Stack maw={760}>
        <Panel>
          <Stack gap="sm">
            {!corrects && (
              <NativeSelect
                label="Kind"
                description={hint}
                data={Object.keys(KINDS)}
                value={kind}
                onChange={({ target }) => {
                  setDraft(withKind(draft, kind, target.value as Kind));
                  setKind(target.value as Kind);
                }}
              />
            )}
            {fields.filter(({ isMain }) => isMain).map(input)}
            <SimpleGrid cols={{ base: 1, sm: 2 }} verticalSpacing="sm">
              {[...fields.filter(({ isMain }) => !isMain), ...COMMON_FIELDS].map(input)}
            </SimpleGrid>
          </Stack>
        </Panel>
        <FormFailure error={save.error} fields={fieldsOf(kind).map(pointerOf)} />
        <Group gap="xs">
          <Button type="submit" loading={save.isPending} disabled={corrects && !isChanged}>
            Save
          </Button>
          <ButtonLink variant="default" to=".." search={{ stack }}>
            Cancel
          </ButtonLink>
        </Group>
      </Stack>
    </form>
  );
}
