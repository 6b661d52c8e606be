import { Button, Checkbox, Divider, Group, Input, NativeSelect, Paper, Stack, Text } from "@mantine/core";
import { Plus, Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import { addInput, addTrigger, removeInput, renameInput, requireInput } from "../model/edits.js";
import {
  asText,
  inputsOf,
  kindOf,
  objectOf,
  requiredInputsOf,
  setIn,
  TRIGGER_KINDS,
  triggersOf,
  unusedName,
} from "../model/file.js";
import { errorAt } from "../model/problems.js";
import { IconButton, SidePanel } from "../side-panel.js";
import { useEditor } from "./editor.js";
import { NameField, TextField } from "./fields.js";
import { TRIGGER_TITLES, TriggerForm } from "./trigger-form.js";

const TYPES = {
  "": "Anything",
  string: "Text",
  integer: "Whole number",
  number: "Number",
  boolean: "Yes or no",
  array: "List",
  object: "Object",
};
const PLUS = <Plus size={14} aria-hidden />;

/** What a run begins with: its inputs, and the triggers that start one. */
export function StartPanel({ onClose }: { onClose(): void }): ReactNode {
  const { file, problems, edit } = useEditor();
  const names = Object.keys(inputsOf(file));
  const triggers = triggersOf(file);
  const schemaError = errorAt(problems, ["input_schema"]);
  const hasWebhook = triggers.some((trigger) => kindOf(trigger) === "webhook");
  return (
    <SidePanel title="Inputs and triggers" onClose={onClose}>
      <Divider label="Inputs" labelPosition="left" />
      {names.length === 0 && (
        <Text c="dimmed">An input is a value that each run is given, and that steps can use.</Text>
      )}
      {schemaError && <Input.Error>{schemaError}</Input.Error>}
      {names.map((name, index) => (
        <InputRow key={index} name={name} />
      ))}
      <Group>
        <Button
          variant="default"
          size="xs"
          leftSection={PLUS}
          onClick={() => edit((each) => addInput(each, unusedName("input", names), { type: "string" }))}
        >
          Add an input
        </Button>
      </Group>

      <Divider label="Triggers" labelPosition="left" />
      {triggers.length === 0 && (
        <Text c="dimmed">A trigger runs the workflow by itself, once it is saved.</Text>
      )}
      {triggers.map((_, index) => (
        <TriggerForm key={index} index={index} />
      ))}
      <Group gap={6}>
        {TRIGGER_KINDS.filter((kind) => kind !== "webhook" || !hasWebhook).map((kind) => (
          <Button
            key={kind}
            variant="default"
            size="xs"
            px={8}
            leftSection={PLUS}
            aria-label={`Add a trigger: ${TRIGGER_TITLES[kind]}`}
            onClick={() => edit((each) => addTrigger(each, kind))}
          >
            {TRIGGER_TITLES[kind]}
          </Button>
        ))}
      </Group>
    </SidePanel>
  );
}

function InputRow({ name }: { readonly name: string }): ReactNode {
  const { file, edit } = useEditor();
  const path = ["input_schema", "properties", name];
  const type = asText(objectOf(inputsOf(file)[name]).type);
  return (
    <Paper withBorder p="xs" role="group" aria-label={`Input ${name}`}>
      <Stack gap="xs">
        <Group gap="xs" wrap="nowrap" align="flex-start" grow>
          <NameField
            label="Name"
            name={name}
            taken={Object.keys(inputsOf(file))}
            onRename={(to) => edit((each) => renameInput(each, name, to))}
          />
          <NativeSelect
            label="Type"
            value={type}
            data={Object.entries({ [type]: type, ...TYPES }).map(([value, label]) => ({ value, label }))}
            onChange={({ target: { value } }) =>
              edit((each) => setIn(each, [...path, "type"], value || undefined))
            }
          />
        </Group>
        <TextField path={[...path, "description"]} label="Description" />
        <Group justify="space-between">
          <Checkbox
            label="Required"
            checked={requiredInputsOf(file).includes(name)}
            onChange={({ target: { checked } }) => edit((each) => requireInput(each, name, checked))}
          />
          <IconButton
            icon={Trash2}
            label={`Remove the input ${name}`}
            onClick={() => edit((each) => removeInput(each, name))}
          />
        </Group>
      </Stack>
    </Paper>
  );
}
