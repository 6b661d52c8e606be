import { Alert, Group, SegmentedControl, Stack, Text } from "@mantine/core";
// The package's index imports a validator on Ajv, which the page must not have.
import Form, { type FormProps } from "@rjsf/core/lib/components/Form.js";
import type { RJSFSchema } from "@rjsf/utils";
import { Component, type ReactNode, useCallback, useMemo, useRef, useState } from "react";
import type { Violation } from "#sdk/errors";
import { isObject } from "../../../broker/base/json/values.js";
import { formatJson, jsonProblem, parseMarked, stringifyJson } from "../text/json.js";
import { JsonEditor } from "../ui/json-editor.js";
import { FormContext, type FormField } from "./context.js";
import { Field } from "./field.js";
import { matcherFor } from "./matcher.js";
import { formSchemaOf, hasInheritedName } from "./schema.js";
import { LAYOUT } from "./templates.js";
import { placeViolations } from "./violations.js";

export interface SchemaFormProps {
  /** What the value is, such as "Input". */
  readonly label: string;
  /** Empty accepts any object. */
  readonly schemaJson: string;
  /** The value as JSON text. While the JSON is edited by hand it may be any text. */
  readonly json: string;
  /** It is also called unprompted, to fill in a required property that has a default or a constant. */
  onChange(json: string): void;
  /** What the daemon found wrong. Each is shown at its field, or else above the form. */
  readonly violations?: readonly Violation[] | undefined;
  /** Called on Ctrl-Enter or Cmd-Enter. */
  onSubmit?(): void;
  /** Shown beside each field. */
  fieldAction?(field: FormField): ReactNode;
  readonly disabled?: boolean;
}

const FIELDS = { SchemaField: Field };
const NO_VIOLATIONS: readonly Violation[] = [];
const NO_SUBMIT_BUTTON = { "ui:submitButtonOptions": { norender: true } };
/** The daemon applies the defaults of what is left out, so the form only shows them. */
const DEFAULTS: FormProps["experimental_defaultFormStateBehavior"] = {
  emptyObjectFields: "populateRequiredDefaults",
  arrayMinItems: { populate: "never" },
};

/** A form made from a JSON Schema, with a switch to the JSON. It checks nothing, since the daemon does. */
export function SchemaForm(props: SchemaFormProps): ReactNode {
  return <FormOfOneSchema key={props.schemaJson} {...props} />;
}

function FormOfOneSchema(props: SchemaFormProps): ReactNode {
  const {
    label,
    schemaJson,
    json,
    onChange,
    violations = NO_VIOLATIONS,
    onSubmit,
    fieldAction,
    disabled,
  } = props;
  const schema = useMemo(() => formSchemaOf(schemaJson), [schemaJson]);
  const validator = useMemo(() => matcherFor(schema), [schema]);
  const hasFields = hasAnyField(schema);
  const [prefersJson, setPrefersJson] = useState(!hasFields && !takesNothing(schema));
  const [isBroken, setBroken] = useState(() => hasInheritedName(schema));
  // What a person typed is shown as they typed it, and any other JSON is indented.
  const [typed, setTyped] = useState<string>();
  const [claimed, setClaimed] = useState<readonly string[]>([]);

  // The library's own data may hold `undefined`, which would come back from JSON as something else.
  const reported = useRef<{ json: string; data: unknown }>(undefined);
  const data = useMemo(
    () => (reported.current?.json === json ? reported.current.data : dataOf(json)),
    [json],
  );
  const canShowForm = isObject(data) && !isBroken && (hasFields || takesNothing(schema));
  const showsForm = canShowForm && !prefersJson;

  const claim = useCallback((pointer: string) => {
    setClaimed((all) => [...all, pointer]);
    return () => setClaimed((all) => all.filter((_, index) => index !== all.indexOf(pointer)));
  }, []);
  const { placed, unplaced } = useMemo(() => placeViolations(violations, claimed), [violations, claimed]);
  const context = useMemo(() => ({ violations: placed, claim, fieldAction }), [placed, claim, fieldAction]);

  const report = ({ formData = {} }: { formData?: unknown }): void => {
    reported.current = { json: stringifyJson(formData, 2), data: formData };
    if (reported.current.json !== stringifyJson(data, 2)) onChange(reported.current.json);
  };
  const edit = (text: string): void => {
    setPrefersJson(true);
    setTyped(text);
    onChange(text);
  };

  return (
    <Stack
      gap="sm"
      role="group"
      aria-label={label}
      onKeyDown={(event) => {
        if (!onSubmit || event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
        event.preventDefault();
        onSubmit();
      }}
    >
      <Group justify="space-between">
        <Text fw={600}>{label}</Text>
        <SegmentedControl
          size="xs"
          aria-label="Edit as"
          value={showsForm ? "Form" : "JSON"}
          data={[{ value: "Form", label: "Form", disabled: !canShowForm }, "JSON"]}
          onChange={(mode) => setPrefersJson(mode === "JSON")}
        />
      </Group>
      {unplaced.length > 0 && (
        <Alert color="red" p="xs">
          {unplaced.map(({ path, message }) => (
            <div key={path + message} className="prose">
              {path && <span className="mono">{path}: </span>}
              {message}
            </div>
          ))}
        </Alert>
      )}
      {isBroken && <Text c="dimmed">No form can be made from this schema.</Text>}
      {showsForm && !hasFields && <Text c="dimmed">There is nothing to fill in.</Text>}
      {showsForm && hasFields && (
        <FormBoundary onError={() => setBroken(true)}>
          <FormContext value={context}>
            <Form
              {...LAYOUT}
              tagName="div"
              fields={FIELDS}
              schema={schema}
              uiSchema={NO_SUBMIT_BUTTON}
              validator={validator}
              formData={data}
              disabled={disabled}
              experimental_defaultFormStateBehavior={DEFAULTS}
              onChange={report}
            />
          </FormContext>
        </FormBoundary>
      )}
      {!showsForm && (
        <JsonEditor
          label={`${label} as JSON`}
          value={json === typed ? json : formatJson(json)}
          onChange={disabled ? undefined : edit}
        />
      )}
    </Stack>
  );
}

function dataOf(json: string): unknown {
  if (json.trim() === "") return {};
  return jsonProblem(json) ? undefined : parseMarked(json);
}

function hasAnyField({ properties = {}, $ref, allOf, anyOf, oneOf }: RJSFSchema): boolean {
  return Object.keys(properties).length > 0 || Boolean($ref ?? allOf ?? anyOf ?? oneOf);
}

function takesNothing({ properties, additionalProperties }: RJSFSchema): boolean {
  return properties !== undefined || additionalProperties === false;
}

/** A schema is a plugin's, and one that the library cannot follow must not take the page down. */
class FormBoundary extends Component<{ onError(): void; children: ReactNode }, { hasFailed: boolean }> {
  override state = { hasFailed: false };

  static getDerivedStateFromError(): { hasFailed: boolean } {
    return { hasFailed: true };
  }

  override componentDidCatch(): void {
    this.props.onError();
  }

  override render(): ReactNode {
    return !this.state.hasFailed && this.props.children;
  }
}
