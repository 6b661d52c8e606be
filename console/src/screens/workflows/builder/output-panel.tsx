import { Button, Group, Paper, Stack, Text } from "@mantine/core";
import { Plus, Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import { renameKey } from "../model/edits.js";
import { objectOf, setIn, unlessEmpty, unusedName } from "../model/file.js";
import { IconButton, SidePanel } from "../side-panel.js";
import { useEditor } from "./editor.js";
import { ExpressionField, NameField } from "./fields.js";

const SCOPE = { kind: "output" } as const;

export function OutputPanel({ onClose }: { onClose(): void }): ReactNode {
  const { file, edit } = useEditor();
  const names = Object.keys(objectOf(file.output));
  const remove = (name: string): void =>
    edit((each) => setIn(each, ["output"], unlessEmpty(setIn(objectOf(each.output), [name], undefined))));
  return (
    <SidePanel title="Output" onClose={onClose}>
      <Text c="dimmed">What a run gives back: one value, or named fields.</Text>
      {names.length === 0 && (
        <ExpressionField
          path={["output"]}
          label="Value"
          placeholder="The last step's output"
          kind="template"
          scope={SCOPE}
        />
      )}
      {names.map((name, index) => (
        <Paper key={index} withBorder p="xs" role="group" aria-label={`Field ${name}`}>
          <Stack gap="xs">
            <Group gap={6} wrap="nowrap" align="flex-end">
              <NameField
                label="Name"
                name={name}
                taken={names}
                onRename={(to) => edit((each) => renameKey(each, ["output"], name, to))}
              />
              <IconButton icon={Trash2} label={`Remove the field ${name}`} onClick={() => remove(name)} />
            </Group>
            <ExpressionField
              path={["output", name]}
              label="Value"
              kind="template"
              scope={SCOPE}
              write={(each, value) => setIn(each, ["output", name], value ?? "")}
            />
          </Stack>
        </Paper>
      ))}
      <Group>
        <Button
          variant="default"
          size="xs"
          leftSection={<Plus size={14} aria-hidden />}
          onClick={() =>
            edit((each) =>
              // A single value becomes the first field.
              setIn(
                each,
                ["output", unusedName("result", names)],
                typeof each.output === "string" ? each.output : "",
              ),
            )
          }
        >
          Add a field
        </Button>
      </Group>
    </SidePanel>
  );
}
