// Controls that each edit one key of the file, and show the daemon's problems with it.
import { Autocomplete, Checkbox, Group, Input, Textarea, TextInput } from "@mantine/core";
import { type ReactNode, useId, useState } from "react";
import { isObject, type JsonObject, toPointer, valueAt } from "../../../../../broker/base/json/values.js";
import { jsonProblem, parseJson } from "../../../text/json.js";
import { asText, type Path, setIn } from "../model/file.js";
import { errorAt } from "../model/problems.js";
import { placeholder } from "../model/references.js";
import { useEditor } from "./editor.js";
import { ReferenceMenu, type Scope } from "./reference-menu.js";

interface FieldProps {
  readonly path: Path;
  readonly label: string;
  readonly description?: string;
  readonly placeholder?: string;
  /** In place of setting the key. `value` is undefined for an empty field. */
  write?(file: JsonObject, value: unknown): JsonObject;
}

function useField({ path, write = (file, value) => setIn(file, path, value) }: FieldProps): {
  value: unknown;
  error: string | undefined;
  set(value: unknown): void;
} {
  const { file, problems, edit } = useEditor();
  return {
    value: valueAt(file, path),
    error: errorAt(problems, path),
    set: (value) => edit((each) => write(each, value), toPointer(path)),
  };
}

export function TextField(
  props: FieldProps & { readonly suggestions?: readonly string[]; readonly isNumber?: boolean },
): ReactNode {
  const { label, description, placeholder: example, suggestions, isNumber } = props;
  const { value, error, set } = useField(props);
  const control = {
    label,
    description,
    error,
    placeholder: example,
    value: asText(value),
    spellCheck: false,
  };
  const change = (text: string): void =>
    set(isNumber && /^(0|[1-9]\d{0,8})$/.test(text) ? Number(text) : text || undefined);
  if (suggestions) return <Autocomplete {...control} data={suggestions} limit={50} onChange={change} />;
  return (
    <TextInput
      {...control}
      inputMode={isNumber ? "numeric" : undefined}
      onChange={({ target }) => change(target.value)}
    />
  );
}

export function ProseField(props: FieldProps): ReactNode {
  const { value, error, set } = useField(props);
  return (
    <Textarea
      label={props.label}
      description={props.description}
      error={error}
      autosize
      minRows={2}
      value={asText(value)}
      onChange={({ target }) => set(target.value || undefined)}
    />
  );
}

export function FlagField(props: FieldProps): ReactNode {
  const { value, error, set } = useField(props);
  return (
    <Checkbox
      label={props.label}
      description={props.description}
      error={error}
      checked={value === true}
      onChange={({ target }) => set(target.checked || undefined)}
    />
  );
}

interface ExpressionFieldProps extends FieldProps {
  readonly scope: Scope;
  /** A condition needs no braces. A template is one placeholder, or a list or mapping in JSON. */
  readonly kind: "condition" | "template";
}

export function ExpressionField(props: ExpressionFieldProps): ReactNode {
  const { label, description, scope, kind } = props;
  const { value, error, set } = useField(props);
  const id = useId();
  // JSON stays as it is typed, spaces and all, for as long as it means the file's value.
  const [typed, setTyped] = useState("");
  const valueOfText = (given: string): unknown => {
    const parsed = kind === "template" && !jsonProblem(given) ? parseJson(given) : undefined;
    return Array.isArray(parsed) || isObject(parsed) ? parsed : given || undefined;
  };
  const text = asText(valueOfText(typed)) === asText(value) ? typed : asText(value);
  const change = (next: string): void => {
    setTyped(next);
    set(valueOfText(next));
  };
  return (
    <Input.Wrapper id={id} label={label} description={description} error={error}>
      <Group gap={6} my={3} wrap="nowrap" align="flex-start">
        <Textarea
          id={id}
          flex={1}
          autosize
          spellCheck={false}
          classNames={{ input: "mono" }}
          placeholder={props.placeholder}
          error={error !== undefined}
          value={text}
          onChange={({ target }) => change(target.value)}
        />
        <ReferenceMenu
          label={label}
          scope={scope}
          onPick={(expression) => change(kind === "condition" ? text + expression : placeholder(expression))}
        />
      </Group>
    </Input.Wrapper>
  );
}

interface NameFieldProps {
  readonly label: string;
  readonly name: string;
  readonly taken: readonly string[];
  readonly error?: string | undefined;
  onRename(name: string): void;
}

/** It renames on Enter or on leaving, since each name on the way would have to be written into every expression. */
export function NameField({ label, name, taken, error, onRename }: NameFieldProps): ReactNode {
  const [typed, setTyped] = useState<string>();
  const next = typed?.trim() ?? name;
  const refusal =
    next === name
      ? undefined
      : next === ""
        ? "It needs a name"
        : taken.includes(next) && "This name is taken";
  const commit = (): void => {
    if (refusal) return;
    if (next !== name) onRename(next);
    setTyped(undefined);
  };
  return (
    <TextInput
      label={label}
      flex={1}
      spellCheck={false}
      autoComplete="off"
      value={typed ?? name}
      error={refusal || error}
      onChange={({ target }) => setTyped(target.value)}
      onBlur={commit}
      onKeyDown={({ key }) => (key === "Enter" ? commit() : key === "Escape" && setTyped(undefined))}
    />
  );
}
