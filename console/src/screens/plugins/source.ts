// Turns the form for a new plugin into a request's source. The daemon checks what the fields say.
import type { MessageInitShape } from "@bufbuild/protobuf";
import type { AddPluginRequestSchema } from "#gen/admin";

export type PackageKind = "path" | "gitUrl" | "archiveUrl" | "npm" | "pypi";
export type SourceKind = PackageKind | "mcpCommand" | "mcpUrl";

export type SourceFields = Readonly<Partial<Record<SourceKind | "name" | "cwd" | "env" | "headers", string>>>;

type Source = MessageInitShape<typeof AddPluginRequestSchema>["source"];

/** `problems` says, by field, what keeps the source from being sent. */
export function sourceOf(
  kind: SourceKind,
  fields: SourceFields,
): { source?: Source; problems: SourceFields } {
  const problems: Record<string, string> = {};
  const required = (field: keyof SourceFields): string => {
    const text = fields[field]?.trim() ?? "";
    if (!text) problems[field] = "Fill this in";
    return text;
  };
  const pairs = (field: "env" | "headers", separator: string): Record<string, string> => {
    const parsed = splitPairs(fields[field] ?? "", separator);
    if (!parsed) problems[field] = `Each line needs a name, “${separator}” and a value`;
    return parsed ?? {};
  };
  const read = (): Source => {
    const value = required(kind);
    if (kind === "mcpUrl")
      return { case: "mcp", value: { name: required("name"), url: value, headers: pairs("headers", ":") } };
    if (kind !== "mcpCommand") return { case: kind, value };
    const command = splitCommand(value);
    if (!command) problems[kind] = "A quotation mark is not closed";
    return {
      case: "mcp",
      value: { name: required("name"), command, cwd: fields.cwd?.trim(), env: pairs("env", "=") },
    };
  };
  const source = read();
  return Object.keys(problems).length > 0 ? { problems } : { source, problems };
}

const QUOTED = /"([^"]*)"|'([^']*)'/g;
const WORD = /(?:"[^"]*"|'[^']*'|[^\s"'])+/g;

/** Splits at white space outside quotes, and expands nothing. Undefined if a quote is not closed. */
function splitCommand(text: string): string[] | undefined {
  if (text.replace(WORD, "").trim() !== "") return undefined;
  return (text.match(WORD) ?? []).map((word) => word.replace(QUOTED, "$1$2"));
}

function splitPairs(text: string, separator: string): Record<string, string> | undefined {
  const pairs: [string, string][] = [];
  for (const line of text.split("\n").map((each) => each.trim())) {
    const at = line.indexOf(separator);
    if (at > 0) pairs.push([line.slice(0, at).trim(), line.slice(at + 1).trim()]);
    else if (line !== "") return undefined;
  }
  return Object.fromEntries(pairs);
}
