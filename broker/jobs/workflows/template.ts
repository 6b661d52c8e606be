import { messageOf } from "#sdk/errors";
import type { YamlPath } from "../../base/config/yaml-problems.js";
import { tooLarge } from "../../base/errors.js";
import { Expression, type Place } from "../../base/expressions/expression.js";
import type { Scope } from "../../base/expressions/scope.js";
import { stringifyWithin } from "../../base/json/bounded.js";
import { isObject } from "../../base/json/values.js";
import { CHARACTERS_PER_STEP, spend } from "../../base/step-budget.js";
import { isLongerThan } from "../../tools/payload.js";
import { markSecrets, secretsIn } from "./secret-marks.js";

/** A JSON value in whose strings `{{ expressions }}` stand. */
export interface Template {
  /** Each expression, with the place in the value of the string that holds it. */
  readonly holes: readonly { readonly path: YamlPath; readonly expression: Expression }[];
  /** Each `${secret:KEY}` outside the expressions. */
  readonly secrets: readonly { readonly path: YamlPath; readonly key: string }[];
  render(scope: Scope): unknown;
}

/** A template that is known to compile, and what it reads. */
export interface TemplateText {
  readonly json: string;
  readonly readsInputs: boolean;
  readonly steps: readonly string[];
}

interface TemplateOptions {
  readonly place: Place;
  onFault(path: YamlPath, message: string): void;
}

export function compileTemplate(value: unknown, { place, onFault }: TemplateOptions): Template {
  const holes: { path: YamlPath; expression: Expression }[] = [];
  const secrets: { path: YamlPath; key: string }[] = [];

  const compileText = (text: string, path: YamlPath): Template["render"] => {
    const parts = split(text).map((part, index) => (index % 2 ? new Expression(part, place) : part));
    for (const part of parts) {
      if (part instanceof Expression) holes.push({ path, expression: part });
      else for (const key of secretsIn(part)) secrets.push({ path, key });
    }
    const [before, only, after] = parts;
    if (parts.length === 3 && only instanceof Expression && before === "" && after === "") {
      return (scope) => only.evaluate(scope);
    }
    return (scope) => {
      let length = 0;
      const texts = parts.map((part) => {
        const value = part instanceof Expression ? part.evaluate(scope) : markSecrets(part, scope.secretMark);
        const text = typeof value === "string" ? value : jsonWithin("A text", value, scope.maxBytes);
        length += text.length;
        if (length > scope.maxBytes) throw overPayloadLimit("A text", scope.maxBytes);
        return text;
      });
      spend(length / CHARACTERS_PER_STEP, 2 * length);
      return texts.join("");
    };
  };

  const compile = (node: unknown, path: YamlPath): Template["render"] => {
    spend(8 + path.length);
    if (Array.isArray(node)) {
      const items = node.map((item, index) => compile(item, [...path, index]));
      return (scope) => items.map((render) => render(scope));
    }
    if (isObject(node)) {
      const members = Object.entries(node).map(([key, member]) => ({
        key,
        render: compile(member, [...path, key]),
      }));
      return (scope) => Object.fromEntries(members.map(({ key, render }) => [key, render(scope)]));
    }
    try {
      if (typeof node === "string" && /\{\{|\$\{secret:/.test(node)) return compileText(node, path);
    } catch (error) {
      onFault(path, messageOf(error));
    }
    return () => node;
  };

  return { holes, secrets, render: compile(value, []) };
}

/** An `if` may leave out the braces. */
export function asCondition(test: string | boolean): string | boolean {
  if (typeof test !== "string") return test;
  return test.trimStart().startsWith("{{") ? test.trim() : `{{ ${test}\n}}`;
}

/** The value's JSON, which has to fit in a payload after the `usedBytes` of others. */
export function jsonWithin(subject: string, value: unknown, maxBytes: number, usedBytes = 0): string {
  const json = stringifyWithin(value, maxBytes - usedBytes);
  if (json === undefined || isLongerThan(maxBytes - usedBytes, json))
    throw overPayloadLimit(subject, maxBytes);
  return json;
}

function overPayloadLimit(subject: string, maxBytes: number): Error {
  return tooLarge(`${subject} has more than ${maxBytes} bytes (limits.max_payload_bytes)`);
}

/** Plain text and expressions by turns, beginning and ending with text. */
function split(text: string): string[] {
  const parts: string[] = [];
  let position = 0;
  for (let open = text.indexOf("{{"); open >= 0; open = text.indexOf("{{", position)) {
    const close = findClose(text, open + 2);
    parts.push(text.slice(position, open), text.slice(open + 2, close));
    position = close + 2;
  }
  return [...parts, text.slice(position)];
}

/** Passes over the braces of CEL's own strings and maps. */
function findClose(text: string, start: number): number {
  const tokens = /"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|["'{}]/gs;
  tokens.lastIndex = start;
  let depth = 0;
  for (const { 0: token, index } of text.matchAll(tokens)) {
    if (token === '"' || token === "'") throw new Error(`a ${token} inside {{ }} is never closed`);
    if (token === "{") depth++;
    else if (token === "}" && depth > 0) depth--;
    else if (text.startsWith("}}", index)) return index;
  }
  throw new Error("a {{ has no }}; to have the braces themselves, write {{ '{{' }}");
}
