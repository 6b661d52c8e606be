import { stringifyExact } from "../../base/json/exact.js";
import { isObject, type JsonObject, listOf } from "../../base/json/values.js";
import { objectOf } from "../../base/schemas/walk.js";
import type { Side, ToolSchemas } from "../../base/typed/mapping.js";
import { commentLines } from "../../base/typed/model.js";
import { messageName, methodNameOf } from "../../base/typed/names.js";
import { SchemaReader } from "../../base/typed/schema-reader.js";

/** TypeScript declarations that give the SDK's `call` the types of these tools. */
export function declarationsOf(tools: readonly ToolSchemas[]): string {
  const aliases: string[] = [];
  const members = tools.map(({ id, description, inputSchemaJson, outputSchemaJson }) => {
    const name = methodNameOf(id);
    const [input, output] = [messageName(name, "Request"), messageName(name, "Response")];
    aliases.push(
      ...aliasesOf(inputSchemaJson, "input", input),
      ...aliasesOf(outputSchemaJson, "output", output),
    );
    return `${documented(description)}${JSON.stringify(id)}: { input: ${input}; output: ${output} };`;
  });
  return [
    '// Printed by `tenon tools --types`. Print it again when the tools change.\nimport "tenon-sdk";',
    `declare module "tenon-sdk" ${block([`interface ToolTypes ${block(members)}`])}`,
    ...aliases,
  ].join("\n\n");
}

/** The type of one side of a tool, and one for each subschema that a `$ref` leads to. */
function aliasesOf(schemaJson: string, side: Side, rootName: string): string[] {
  const reader = SchemaReader.of(schemaJson);
  if (!reader) return [`export type ${rootName} = { [key: string]: unknown };`];
  const { root, references } = reader;
  const names = new Map<unknown, string>([[root, rootName]]);

  function typeOf(schema: unknown, assumedType?: string): string {
    if (!isObject(schema)) return schema === false ? "never" : "unknown";
    const target = references.targetOf(schema);
    if (target !== undefined && !names.has(target)) names.set(target, `${rootName}_${names.size}`);
    const branches = [schema.anyOf, schema.oneOf].filter(Array.isArray);
    const isCombined = target !== undefined || branches.length > 0 || "allOf" in schema;
    const type = schema.type ?? assumedType;
    const inherited = typeof type === "string" ? type : undefined;
    const saysNoMore = isCombined && type === "object" && !schema.properties && !schema.required;
    const parts = [
      names.get(target),
      saysNoMore ? undefined : ownType(schema, type),
      ...listOf(schema.allOf).map((part) => typeOf(part, inherited)),
      ...branches.map((choices) => union(choices.map((choice) => typeOf(choice, inherited)))),
    ].filter((part) => part !== undefined && part !== "unknown");
    return (parts.length > 1 ? parts.map((part) => `(${part})`).join(" & ") : parts[0]) ?? "unknown";
  }

  function ownType(schema: JsonObject, type: unknown): string | undefined {
    const literals = "const" in schema ? [schema.const] : schema.enum;
    if (Array.isArray(literals)) return union(literals.map((literal) => stringifyExact(literal)));
    return type === undefined
      ? undefined
      : union([type].flat().map((name) => namedType(String(name), schema)));
  }

  /** The SDK writes a bigint exactly and bytes as base64, and reads neither back as such. */
  function namedType(name: string, schema: JsonObject): string {
    if (name === "object") return objectType(schema);
    if (name === "array") return arrayType(schema);
    if (name === "integer") return side === "input" ? "number | bigint" : "number";
    const isBytes = name === "string" && (schema.contentEncoding === "base64" || schema.format === "byte");
    return isBytes && side === "input" ? "string | Uint8Array" : name;
  }

  function arrayType({ items, prefixItems, minItems = 0 }: JsonObject): string {
    const item = typeOf(items);
    const list = /^\w+$/.test(item) ? `${item}[]` : `(${item})[]`;
    const first = listOf(prefixItems).map(
      (each, index) => `(${typeOf(each)})${index < Number(minItems) ? "" : "?"}`,
    );
    const type =
      first.length > 0 ? `[${[...first, ...(items === false ? [] : [`...${list}`])].join(", ")}]` : list;
    return side === "input" ? `readonly ${type}` : type;
  }

  /** Properties that are only tolerated are left out, so that the compiler catches a misspelt one. */
  function objectType(schema: JsonObject): string {
    const required = new Set(listOf(schema.required).map(String));
    const declared = Object.entries(objectOf(schema.properties));
    const undeclared = [...required].filter((name) => !Object.hasOwn(objectOf(schema.properties), name));
    const members = [...declared, ...undeclared.map((name) => [name, true] as const)].map(
      ([name, property]) => {
        const { description = "", default: fallback } = objectOf(property);
        const isOptional = !required.has(name) || (side === "input" && fallback !== undefined);
        const key = /^[A-Za-z_$][\w$]*$/.test(name) ? name : JSON.stringify(name);
        return `${documented(String(description))}${key}${isOptional ? "?" : ""}: ${typeOf(property)};`;
      },
    );
    const { additionalProperties, patternProperties } = schema;
    if (members.length === 0 && !patternProperties)
      return `{ [key: string]: ${typeOf(additionalProperties)} }`;
    return block(
      additionalProperties || patternProperties ? [...members, "[key: string]: unknown;"] : members,
    );
  }

  const aliases: string[] = [];
  // The loop also reaches the names that are added while it runs.
  for (const [schema, name] of names)
    aliases.push(`export type ${name} = ${typeOf(schema, name === rootName ? "object" : undefined)};`);
  return aliases;
}

function union(types: readonly string[]): string {
  return [...new Set(types)].join(" | ") || "never";
}

function documented(text: string): string {
  const lines = commentLines(text.replaceAll("*/", "*\\/"));
  if (lines.length <= 1) return lines.map((line) => `/** ${line} */\n`).join("");
  return `/**\n${lines.map((line) => `${` * ${line}`.trimEnd()}\n`).join("")} */\n`;
}

function block(members: readonly string[]): string {
  return members.length === 0 ? "{}" : `{\n${members.join("\n").replace(/^(?=.)/gm, "  ")}\n}`;
}
