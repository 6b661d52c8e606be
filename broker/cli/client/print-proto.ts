import { payloadsOf } from "../../base/typed/descriptor.js";
import { servicesOf, type ToolSchemas } from "../../base/typed/mapping.js";
import {
  commentLines,
  type Field,
  isScalar,
  type Message,
  type Service,
  type Type,
} from "../../base/typed/model.js";
import { TOOLS_PACKAGE } from "../../base/typed/names.js";

/** The tools' typed methods as one proto file. It declares what reflection gives. */
export function protoOf(tools: readonly ToolSchemas[]): string {
  const services = servicesOf(tools);
  const messages = payloadsOf(services).flatMap(({ root, nested }) =>
    typeof root === "string" ? [] : [messageLines(root, nested)],
  );
  const body = [...services.map(serviceLines), ...messages];
  const usesStruct = body.flat().some((line) => !/^\s*\/\//.test(line) && line.includes("google.protobuf."));
  return paragraphs([
    ["// Printed by `tenon tools --proto`. Print it again when the tools change.", 'syntax = "proto3";'],
    [`package ${TOOLS_PACKAGE};`],
    usesStruct ? ['import "google/protobuf/struct.proto";'] : [],
    ['option go_package = "tenon/tools";', "option java_multiple_files = true;"],
    ...body,
  ]).join("\n");
}

function serviceLines({ name, methods }: Service): string[] {
  const rpcs = methods.map(({ name, comment, input, output }) => [
    ...commented(comment),
    `rpc ${name}(${nameOf(input.root)}) returns (${nameOf(output.root)});`,
  ]);
  return block(`service ${name}`, paragraphs(rpcs));
}

function messageLines({ name, comment, fields }: Message, nested: readonly Message[] = []): string[] {
  const members = [fields.flatMap(fieldLines), ...nested.map((message) => messageLines(message))];
  return [...commented(comment), ...block(`message ${name}`, paragraphs(members))];
}

function fieldLines({ name, jsonName, number, label, type, comment }: Field): string[] {
  const declared = {
    single: isScalar(type) ? `optional ${type}` : nameOf(type),
    repeated: `repeated ${nameOf(type)}`,
    map: `map<string, ${nameOf(type)}>`,
  }[label];
  const option = jsonName === name && !name.includes("_") ? "" : ` [json_name = ${quoted(jsonName)}]`;
  return [...commented(comment), `${declared} ${name} = ${number}${option};`];
}

function nameOf(type: Type): string {
  return typeof type === "string" ? type : type.name;
}

/** Characters that do not show are escaped, so that printing the file cannot change the name. */
function quoted(text: string): string {
  return JSON.stringify(text).replace(
    /[\p{C}\p{Zl}\p{Zp}]/gu,
    (character) => `\\U${character.codePointAt(0)?.toString(16).padStart(8, "0")}`,
  );
}

function commented(comment: string): string[] {
  return commentLines(comment).map((line) => `// ${line}`.trimEnd());
}

function block(heading: string, lines: readonly string[]): string[] {
  return lines.length === 0
    ? [`${heading} {}`]
    : [`${heading} {`, ...lines.map((line) => line && `  ${line}`), "}"];
}

function paragraphs(groups: readonly string[][]): string[] {
  return groups
    .filter((lines) => lines.length > 0)
    .flatMap((lines, index) => (index > 0 ? ["", ...lines] : lines));
}
