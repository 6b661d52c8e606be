import { ActionIcon, Menu, Text } from "@mantine/core";
import { Braces, Plus } from "lucide-react";
import type { ReactNode } from "react";
import type { JsonObject } from "../../../../../broker/base/json/values.js";
import { addInput } from "../model/edits.js";
import { asText, inputsOf, objectOf, stepsOf, unusedName } from "../model/file.js";
import { downstreamOf } from "../model/links.js";
import { type Choice, memberChoices, outputChoices } from "../model/outputs.js";
import { member } from "../model/references.js";
import { useTool } from "../tools.js";
import { useEditor } from "./editor.js";

/** Where an expression stands, which decides what it can see. */
export type Scope =
  | { readonly kind: "step"; readonly index: number; readonly seesItem?: boolean }
  | { readonly kind: "trigger"; readonly isWebhook: boolean }
  | { readonly kind: "output" };

interface ReferenceMenuProps {
  /** Of the field that it fills. */
  readonly label: string;
  readonly scope: Scope;
  /** With it, the menu offers to make the field one of the workflow's inputs. */
  readonly asInput?: { readonly name: string; readonly schema: JsonObject } | undefined;
  onPick(expression: string): void;
}

type Picker = Pick<ReferenceMenuProps, "onPick">;

/** Each costs a request, so only the last steps are listed with their fields. */
const MAX_DETAILED_STEPS = 20;

const choicesOf = (hints: Record<string, string>): Choice[] =>
  Object.entries(hints).map(([expression, hint]) => ({ label: expression, expression, hint }));
const LOOP = choicesOf({ item: "this item", index: "from 0" });
const WEBHOOK = choicesOf({ "event.body": "the request's", "event.headers": "in lower case" });
const EVENT = choicesOf({
  "event.data": "object",
  "event.type": "string",
  "event.source": "string",
  "event.stack": "string",
  "event.time": "string",
});

export function ReferenceMenu(props: ReferenceMenuProps): ReactNode {
  const name = `Insert a value into ${props.label}`;
  return (
    <Menu position="bottom-end" width={280} shadow="md">
      <Menu.Target>
        <ActionIcon variant="light" mt={4} aria-label={name} title="Use an input or another step's output">
          <Braces size={15} aria-hidden />
        </ActionIcon>
      </Menu.Target>
      <Menu.Dropdown mah={360} style={{ overflowY: "auto" }}>
        <Choices {...props} />
      </Menu.Dropdown>
    </Menu>
  );
}

function Choices({ scope, asInput, onPick }: ReferenceMenuProps): ReactNode {
  const { file, links, edit } = useEditor();
  if (scope.kind === "trigger")
    return (
      <Section title="The event" choices={scope.isWebhook ? [...WEBHOOK, ...EVENT] : EVENT} onPick={onPick} />
    );

  const later = scope.kind === "step" ? downstreamOf(links, scope.index) : new Set();
  const steps = [...stepsOf(file).entries()].filter(([index]) => !later.has(index)).reverse();
  const inputs = memberChoices(objectOf(file.input_schema), "inputs");
  const newName = asInput && unusedName(asInput.name, Object.keys(inputsOf(file)));
  return (
    <>
      {scope.kind === "step" && scope.seesItem && <Section title="The loop" choices={LOOP} onPick={onPick} />}
      <Section
        title="The workflow's input"
        choices={
          inputs.length > 0 ? inputs : [{ label: "The whole input", expression: "inputs", hint: "object" }]
        }
        onPick={onPick}
      >
        {newName && (
          <Menu.Item
            leftSection={<Plus size={14} aria-hidden />}
            onClick={() => {
              edit((each) => addInput(each, newName, asInput.schema));
              onPick(member("inputs", newName));
            }}
          >
            New input “{newName}”
          </Menu.Item>
        )}
      </Section>
      {steps.map(([index, step], place) => (
        <StepSection key={index} step={step} isDetailed={place < MAX_DETAILED_STEPS} onPick={onPick} />
      ))}
    </>
  );
}

function StepSection({
  step,
  isDetailed,
  onPick,
}: Picker & { step: JsonObject; isDetailed: boolean }): ReactNode {
  const { tool } = useTool(isDetailed ? asText(step.tool) : "");
  const choices = outputChoices(step, tool?.definition?.outputSchemaJson ?? "");
  return <Section title={`Step ${asText(step.id)}`} choices={choices} onPick={onPick} />;
}

function Section(
  props: Picker & { title: string; choices: readonly Choice[]; children?: ReactNode },
): ReactNode {
  const { title, choices, onPick, children } = props;
  return (
    // biome-ignore lint/a11y/useSemanticElements: A menu may hold groups, but no fieldsets.
    <div role="group" aria-label={title}>
      <Menu.Label>{title}</Menu.Label>
      {choices.map(({ label, expression, hint }) => (
        <Menu.Item
          key={expression}
          py={4}
          title={expression}
          rightSection={
            <Text span size="xs" c="dimmed">
              {hint}
            </Text>
          }
          onClick={() => onPick(expression)}
        >
          <span className="prose">{label}</span>
        </Menu.Item>
      ))}
      {children}
    </div>
  );
}
