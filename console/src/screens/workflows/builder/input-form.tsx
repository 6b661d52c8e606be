import { type ReactNode, useMemo, useRef, useState } from "react";
import { fromPointer, toPointer, valueAt } from "../../../../../broker/base/json/values.js";
import type { FormField } from "../../../form/context.js";
import { SchemaForm } from "../../../form/schema-form.js";
import { jsonProblem, parseJson, stringifyJson } from "../../../text/json.js";
import { type Path, setIn, unlessEmpty } from "../model/file.js";
import { violationsAt } from "../model/problems.js";
import { placeholder } from "../model/references.js";
import { isSame } from "../model/yaml-reader.js";
import { useEditor } from "./editor.js";
import { ReferenceMenu, type Scope } from "./reference-menu.js";

interface InputFormProps {
  /** Of the `input` of a step or a trigger. */
  readonly path: Path;
  readonly schemaJson: string;
  readonly scope: Scope;
}

export function InputForm({ path, schemaJson, scope }: InputFormProps): ReactNode {
  const { file, problems, edit } = useEditor();
  const value = valueAt(file, path) ?? {};
  // What was typed may be no JSON yet. It is shown until the file's value changes by other means.
  const [typed, setTyped] = useState<{ json: string; value: unknown }>();
  const json = typed && isSame(typed.value, value) ? typed.json : stringifyJson(value, 2);
  const pointer = toPointer(path);
  const violations = useMemo(() => violationsAt(problems, fromPointer(pointer)), [problems, pointer]);

  // The form fills in defaults unprompted, and merely looking at a step must not change the file.
  const isTouched = useRef(false);
  const touch = (): void => {
    isTouched.current = true;
  };
  const change = (text: string): void => {
    if (!isTouched.current) return;
    const next = text.trim() === "" ? {} : jsonProblem(text) ? value : parseJson(text);
    setTyped({ json: text, value: next });
    if (!isSame(next, value)) edit((each) => setIn(each, path, unlessEmpty(next)), pointer);
  };

  return (
    <div onFocusCapture={touch} onClickCapture={touch} onChangeCapture={touch}>
      <SchemaForm
        label="Input"
        schemaJson={schemaJson}
        json={json}
        violations={violations}
        onChange={change}
        fieldAction={(field) => <FieldMenu field={field} scope={scope} />}
      />
    </div>
  );
}

function FieldMenu({ field, scope }: { readonly field: FormField; readonly scope: Scope }): ReactNode {
  const { label, pointer, schema, json, setJson } = field;
  const name = fromPointer(pointer).findLast((key) => !/^\d+$/.test(key)) ?? "value";
  const insert = (expression: string): void => {
    const old = json === undefined ? undefined : parseJson(json);
    // Words keep what is inserted after them. Any other value gives way to it.
    const keeps =
      schema.type === "string" && !schema.enum && typeof old === "string" && !/^\{\{[^{}]*\}\}$/.test(old);
    setJson(stringifyJson((keeps ? old : "") + placeholder(expression)));
  };
  return (
    <ReferenceMenu
      label={label}
      scope={scope}
      asInput={{ name, schema: schema.type ? { type: schema.type } : {} }}
      onPick={insert}
    />
  );
}
