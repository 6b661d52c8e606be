import { Anchor, Divider, Group, MultiSelect, Text } from "@mantine/core";
import { ListPlus, Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import { Loading } from "../../../ui/states.js";
import { renameStep, setLoop } from "../model/edits.js";
import { asText, stepIdsOf, stepsOf } from "../model/file.js";
import { downstreamOf } from "../model/links.js";
import { errorAt } from "../model/problems.js";
import { IconButton, SidePanel } from "../side-panel.js";
import { useTool } from "../tools.js";
import { useEditor } from "./editor.js";
import { ExpressionField, FlagField, NameField, TextField } from "./fields.js";
import { InputForm } from "./input-form.js";
import type { StepActions } from "./step-actions.js";

interface StepPanelProps {
  readonly index: number;
  readonly actions: StepActions;
  onChangeTool(): void;
  onAddAfter(): void;
  onClose(): void;
}

export function StepPanel({ index, actions, onChangeTool, onAddAfter, onClose }: StepPanelProps): ReactNode {
  const { file, problems, edit } = useEditor();
  const step = stepsOf(file)[index] ?? {};
  const { tool, isLoading } = useTool(asText(step.tool));
  const at = (key: string): (string | number)[] => ["steps", index, key];
  const scope = { kind: "step", index } as const;
  const hasLoop = asText(step.for_each) !== "";
  const toolError = errorAt(problems, at("tool"));
  return (
    <SidePanel
      title={`Step ${asText(step.id)}`}
      onClose={onClose}
      actions={
        <>
          <IconButton icon={ListPlus} label="Add a step after this one" onClick={onAddAfter} />
          <IconButton icon={Trash2} label="Remove this step" onClick={() => actions.removeStep(index)} />
        </>
      }
    >
      <div>
        <Group justify="space-between" wrap="nowrap" align="baseline">
          <Text fw={600} className="prose">
            {tool?.definition?.title || asText(step.tool) || "No tool"}
          </Text>
          <Anchor component="button" fz="xs" flex="none" onClick={onChangeTool}>
            Change tool
          </Anchor>
        </Group>
        <Text size="xs" c={toolError ? "var(--mantine-color-error)" : "dimmed"} lineClamp={3}>
          {toolError ?? tool?.definition?.description}
        </Text>
      </div>
      <NameField
        label="Step id"
        name={asText(step.id)}
        taken={stepIdsOf(file)}
        error={errorAt(problems, at("id"))}
        onRename={(id) => edit((each) => renameStep(each, index, id))}
      />
      {isLoading ? (
        <Loading />
      ) : (
        <InputForm
          path={at("input")}
          schemaJson={tool?.definition?.inputSchemaJson ?? ""}
          scope={{ ...scope, seesItem: hasLoop }}
        />
      )}

      <Divider label="When it runs" labelPosition="left" />
      <Predecessors index={index} actions={actions} />
      <ExpressionField
        path={at("if")}
        label="Only if"
        description="The step is skipped when this is false."
        placeholder="size(steps.search.hits) > 0"
        kind="condition"
        scope={scope}
      />
      <ExpressionField
        path={at("for_each")}
        label="For each"
        description="A list. The tool is called for each item, which the input can use."
        placeholder="{{ inputs.urls }}"
        kind="template"
        scope={scope}
        write={(each, items) => setLoop(each, index, items)}
      />
      {(hasLoop || step.concurrency !== undefined) && (
        <TextField path={at("concurrency")} label="Items at a time" isNumber />
      )}
      <TextField path={at("thinking_mode")} label="Thinking mode" placeholder="That of the caller" />

      <Divider label="If it fails" labelPosition="left" />
      <Group grow align="flex-start" gap="xs">
        <TextField path={at("retries")} label="Retries" placeholder="0" isNumber />
        <TextField path={at("timeout")} label="Timeout" placeholder="Such as 30s" />
      </Group>
      <FlagField
        path={at("continue_on_error")}
        label="Carry on after an error"
        description="The error becomes the step's output."
      />
    </SidePanel>
  );
}

function Predecessors({ index, actions }: Pick<StepPanelProps, "index" | "actions">): ReactNode {
  const { file, links, problems } = useEditor();
  const incoming = links.filter(({ to }) => to === index);
  const chosen = incoming.map(({ from }) => String(from));
  const later = downstreamOf(links, index);
  const options = stepIdsOf(file)
    .map((label, place) => ({ label, value: String(place) }))
    .filter(({ value }) => chosen.includes(value) || !later.has(Number(value)));
  const change = (values: string[]): void => {
    for (const value of values) if (!chosen.includes(value)) actions.connect(Number(value), index);
    for (const link of incoming) if (!values.includes(String(link.from))) void actions.disconnect(link);
  };
  return (
    <MultiSelect
      label="After"
      description="It waits for these, and for any step whose output it uses."
      placeholder={chosen.length > 0 ? undefined : "It starts at once"}
      nothingFoundMessage="There is no other step that it could wait for"
      searchable
      selectFirstOptionOnChange
      limit={100}
      data={options}
      value={chosen}
      error={errorAt(problems, ["steps", index, "depends_on"])}
      onChange={change}
    />
  );
}
