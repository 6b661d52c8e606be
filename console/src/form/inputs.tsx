// The controls for values that have no fields of their own.
import { NativeSelect, Textarea, TextInput } from "@mantine/core";
import type { RJSFSchema } from "@rjsf/utils";
import { type ReactNode, useState } from "react";
import { listOf } from "../../../broker/base/json/values.js";
import { jsonProblem, markedLiteral, markedNumber, parseMarked, stringifyJson } from "../text/json.js";
import { CHOICE_LABELS, choicesOf, textOf } from "./schema.js";

export interface InputProps {
  readonly schema: RJSFSchema;
  readonly value: unknown;
  onChange(value: unknown): void;
  /** What ties the control to its label, its description and its errors. */
  readonly control: {
    readonly id: string;
    readonly error: boolean;
    readonly disabled: boolean;
    readonly "aria-label": string;
    readonly "aria-required": boolean;
  };
}

const GROWING = { autosize: true, minRows: 1, maxRows: 12, spellCheck: false };

function placeholderOf({ default: preset, examples, format, type }: RJSFSchema): string | undefined {
  if (preset !== undefined && preset !== "") return `Default: ${textOf(preset)}`;
  const [example] = listOf(examples);
  if (example !== undefined) return `Such as ${textOf(example)}`;
  if (type === "object") return '{"name": "value"}';
  return format ?? (type === "string" ? undefined : type === "integer" || type === "number" ? type : "JSON");
}

function isEmpty(value: unknown): value is null | undefined {
  return value === undefined || value === null;
}

export function TextField({ schema, value, onChange, control }: InputProps): ReactNode {
  const props = {
    ...control,
    value: isEmpty(value) ? "" : textOf(value),
    placeholder: placeholderOf(schema),
    onChange: ({ target }: { target: { value: string } }) => onChange(target.value || undefined),
  };
  const isSecret = schema.writeOnly || schema.format === "password";
  return isSecret ? (
    <TextInput {...props} type="password" autoComplete="off" />
  ) : (
    <Textarea {...props} {...GROWING} />
  );
}

/** It holds text, and so every digit. What is no number is sent as a string, for the daemon to refuse. */
export function NumberField({ schema, value, onChange, control }: InputProps): ReactNode {
  const [typed, setTyped] = useState<string>();
  const isStillTyped = typed !== undefined && numberFrom(typed) === (value ?? undefined);
  return (
    <TextInput
      {...control}
      autoComplete="off"
      value={isStillTyped ? typed : isEmpty(value) ? "" : textOf(value)}
      placeholder={placeholderOf(schema)}
      onChange={({ target }) => {
        setTyped(target.value);
        onChange(numberFrom(target.value));
      }}
      onBlur={() => setTyped(undefined)}
    />
  );
}

/** One that is half typed, such as "1.", counts as far as it goes. As a string it would switch a union's option. */
function numberFrom(text: string): unknown {
  const trimmed = text.trim();
  if (trimmed === "" || trimmed === "-") return undefined;
  return markedNumber(trimmed.replace(/(\.|[eE][+-]?)$/, "")) ?? text;
}

export function ChoiceField({ schema, value, onChange, control }: InputProps): ReactNode {
  const choices = choicesOf(schema);
  const labels = listOf(schema[CHOICE_LABELS]);
  const chosen =
    value === undefined ? -1 : choices.findIndex((choice) => stringifyJson(choice) === stringifyJson(value));
  return (
    <NativeSelect
      {...control}
      value={chosen}
      onChange={({ target }) => onChange(choices[Number(target.value)])}
    >
      <option value={-1}>
        {schema.default === undefined ? "Not set" : `Default: ${textOf(schema.default)}`}
      </option>
      {choices.map((choice, index) => (
        <option key={stringifyJson(choice)} value={index}>
          {textOf(labels[index] ?? choice)}
        </option>
      ))}
    </NativeSelect>
  );
}

/** For any value. Text that is not JSON is a string, so that nothing typed is lost. */
export function JsonField({ schema, value, onChange, control }: InputProps): ReactNode {
  const [typed, setTyped] = useState<string>();
  const isStillTyped = typed !== undefined && stringifyJson(fromText(typed)) === stringifyJson(value);
  return (
    <Textarea
      {...control}
      {...GROWING}
      classNames={{ input: "mono" }}
      value={isStillTyped ? typed : toText(value)}
      placeholder={placeholderOf(schema)}
      onChange={({ target }) => {
        setTyped(target.value);
        onChange(fromText(target.value));
      }}
    />
  );
}

function fromText(text: string): unknown {
  if (text === "") return undefined;
  return jsonProblem(text) ? text : parseMarked(text);
}

function toText(value: unknown): string {
  if (value === undefined) return "";
  const isPlainText =
    typeof value === "string" && value !== "" && !markedLiteral(value) && jsonProblem(value);
  return isPlainText ? value : stringifyJson(value, 2);
}
