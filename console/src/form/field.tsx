import { Button, Group, Input, Text } from "@mantine/core";
import getDefaultRegistry from "@rjsf/core/lib/getDefaultRegistry.js";
import {
  type Field as FieldComponent,
  type FieldProps,
  RJSF_REF_CYCLE_KEY,
  type RJSFSchema,
} from "@rjsf/utils";
import { Plus } from "lucide-react";
import { type ReactNode, useContext, useId, useLayoutEffect, useMemo, useState } from "react";
import { toPointer } from "../../../broker/base/json/values.js";
import { parseMarked, stringifyJson } from "../text/json.js";
import { FormContext, ParentContext } from "./context.js";
import { ChoiceField, JsonField, NumberField, TextField } from "./inputs.js";
import { type Control, controlFor } from "./schema.js";

const LibraryField = getDefaultRegistry().fields.SchemaField as FieldComponent;
const INPUTS = { choice: ChoiceField, text: TextField, number: NumberField, json: JsonField };

/**
 * Every field of a form. The library resolves its schema and lays out objects, lists and unions. The label,
 * the daemon's violations and the controls for single values are added here.
 */
export function Field(props: FieldProps): ReactNode {
  const { formData: value, fieldPathId, registry, required = false, disabled = false } = props;
  const { violations, claim, fieldAction } = useContext(FormContext);
  const parent = useContext(ParentContext);
  const id = useId();
  const [wasAdded, setAdded] = useState(false);
  const [isTypingJson, setTypingJson] = useState(false);

  const unfolded: RJSFSchema = { ...props.schema, [RJSF_REF_CYCLE_KEY]: false };
  const schema = registry.schemaUtils.retrieveSchema(unfolded, value);
  // A control must not be swapped for another while a person types in it.
  const control = isTypingJson ? "json" : controlFor(schema, value);
  const pointer = toPointer(fieldPathId.path);
  const key = fieldPathId.path.at(-1);
  const isItem = typeof key === "number";
  // The chosen option of a union is a second field for the same value.
  const isOption = parent?.pointer === pointer;
  const label = isOption
    ? parent.label
    : isItem
      ? `${parent?.label} ${key + 1}`
      : String(schema.title ?? key ?? "");
  const self = useMemo(() => ({ pointer, label }), [pointer, label]);
  const isBare = isOption || !parent;
  // A constant that is filled in, such as the tag of a union's option, leaves nothing to choose.
  const isFixed =
    required && !isItem && control === "choice" && value !== undefined && value === schema.const;
  const showsErrors = !isBare && !isFixed;
  useLayoutEffect(() => (showsErrors ? claim(pointer) : undefined), [showsErrors, claim, pointer]);

  const set = (next: unknown): void => props.onChange(next, fieldPathId.path, undefined, fieldPathId.$id);
  const error = isBare
    ? ""
    : violations.flatMap(({ path, message }) => (path === pointer ? message : [])).join("; ");
  const description = !isBare && !isItem && schema.description && (
    <span className="prose">{String(schema.description)}</span>
  );
  const action =
    !isBare &&
    fieldAction?.({
      ...self,
      schema,
      json: value === undefined ? undefined : stringifyJson(value),
      setJson: (json) => set(json === undefined ? undefined : parseMarked(json)),
    });

  if (isFixed) return null;

  if (isSingle(control)) {
    const SingleInput = INPUTS[control];
    const hasLabel = !isBare && !isItem;
    return (
      <Input.Wrapper
        id={id}
        label={hasLabel && label}
        withAsterisk={required}
        description={description}
        error={error}
        data-field={pointer}
        onInput={() => setTypingJson(control === "json")}
        onBlur={() => setTypingJson(false)}
      >
        <Group gap={6} my={3} wrap="nowrap" align="flex-start" grow preventGrowOverflow={false}>
          <SingleInput
            schema={schema}
            value={value}
            onChange={set}
            control={{ id, error: error !== "", disabled, "aria-label": label, "aria-required": required }}
          />
          {action && <div style={{ flex: "none" }}>{action}</div>}
        </Group>
      </Input.Wrapper>
    );
  }

  const fields = (
    <ParentContext value={self}>
      <LibraryField {...props} schema={unfolded} formData={value ?? undefined} />
    </ParentContext>
  );
  if (isBare) return fields;

  // An optional object is left out until it is asked for, which also ends a schema that refers to itself.
  const isAbsent = value === undefined || value === null;
  const isOptional = !isItem && (!required || RJSF_REF_CYCLE_KEY in props.schema);
  const tuple = Array.isArray(schema.items) ? schema.items : undefined;
  const isFolded = isAbsent && (tuple !== undefined || (isOptional && !wasAdded && control !== "list"));
  const add = (): void => {
    setAdded(true);
    if (tuple) set(schema.default ?? tuple.map(() => undefined));
    else set(registry.schemaUtils.getDefaultFormState(schema) ?? (control === "object" ? {} : undefined));
  };
  const clear = (): void => {
    setAdded(false);
    set(undefined);
  };
  return (
    <fieldset className="form-group" aria-label={label} data-field={pointer} disabled={disabled}>
      <Group gap={6} justify="space-between" wrap="nowrap">
        <Input.Label labelElement="div" required={required && !isItem}>
          {label}
        </Input.Label>
        <Group gap={6} wrap="nowrap">
          {isOptional && (!isAbsent || wasAdded) && (
            <Button
              variant="subtle"
              color="gray"
              size="compact-xs"
              aria-label={`Clear ${label}`}
              onClick={clear}
            >
              Clear
            </Button>
          )}
          {action}
        </Group>
      </Group>
      {description && <Input.Description>{description}</Input.Description>}
      {error && (
        <Text size="xs" c="var(--mantine-color-error)">
          {error}
        </Text>
      )}
      {isFolded ? (
        <Button
          variant="default"
          size="xs"
          mt={6}
          leftSection={<Plus size={14} aria-hidden />}
          aria-label={`Set ${label}`}
          onClick={add}
        >
          Set
        </Button>
      ) : (
        <div className="form-group-body">{fields}</div>
      )}
    </fieldset>
  );
}

function isSingle(control: Control): control is keyof typeof INPUTS {
  return control in INPUTS;
}
