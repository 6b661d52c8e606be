import { NativeSelect, NumberInput, TagsInput, Textarea, TextInput } from "@mantine/core";
import type { ChangeEvent, ReactNode } from "react";
import type { Field } from "../record.js";

interface FieldInputProps {
  readonly field: Field;
  readonly text: string;
  onChange(text: string): void;
  readonly error: string | undefined;
  readonly disabled?: boolean;
}

export function FieldInput({ field, text, onChange, ...rest }: FieldInputProps): ReactNode {
  const { type, label, hint, required, choices = [] } = field;
  const shared = { ...rest, label, required, value: text, placeholder: hint };
  const onInput = ({ target }: ChangeEvent<{ value: string }>): void => onChange(target.value);
  switch (type) {
    case "text":
    case "lines":
      return <Textarea {...shared} rows={required ? 4 : 2} resize="vertical" onChange={onInput} />;
    case "tags":
      return (
        <TagsInput
          {...shared}
          value={text ? text.split("\n") : []}
          onChange={(tags) => onChange(tags.join("\n"))}
        />
      );
    case "decimal":
    case "whole":
      return (
        <NumberInput
          {...shared}
          hideControls
          maxLength={9}
          allowNegative={false}
          allowDecimal={type === "decimal"}
          onChange={(value) => onChange(String(value))}
        />
      );
    case "choice":
      return (
        <NativeSelect {...shared} data={[{ value: "", label: "Default" }, ...choices]} onChange={onInput} />
      );
    default:
      return <TextInput {...shared} type={type === "time" ? "datetime-local" : "text"} onChange={onInput} />;
  }
}
