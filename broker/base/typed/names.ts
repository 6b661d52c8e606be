// The name of a tool's typed method. It can be read back as the tool's id, so no two tools ever share one.

export const TOOLS_PACKAGE = "tenon.tools";

export interface MethodName {
  readonly service: string;
  readonly method: string;
}

const ID_PART = /^[\w.-]{1,128}$/;
const HEX_SUFFIX = "_x";

/** How each suffix turns a PascalCase stem back into the name. Snake case comes first, and needs none. */
const SPELLINGS: Readonly<Record<string, (stem: string) => string>> = {
  "": (stem) => separated(stem, "_"),
  _kebab: (stem) => separated(stem, "-"),
  _dotted: (stem) => separated(stem, "."),
  _camel: (stem) => stem.charAt(0).toLowerCase() + stem.slice(1),
  _pascal: (stem) => stem,
};

export function methodNameOf(toolId: string): MethodName {
  const dot = toolId.indexOf(".");
  return { service: protoName(toolId.slice(0, dot)), method: protoName(toolId.slice(dot + 1)) };
}

/** The id for a path such as /tenon.tools.Shelf/Add, if any tool could have that path. */
export function toolIdAt(path: string): string | undefined {
  const [, service = "", method = ""] = /^\/tenon\.tools\.(\w+)\/(\w+)$/.exec(path) ?? [];
  const [namespace, name] = [nameFrom(service), nameFrom(method)];
  return namespace && name && !namespace.includes(".") ? `${namespace}.${name}` : undefined;
}

/** No service or method has a capital after an underscore, so this is no other message's or service's name. */
export function messageName({ service, method }: MethodName, role: "Request" | "Response"): string {
  return `${service}_${method}${role}`;
}

/** The namespace whose service defines a symbol of the package, such as Shelf.Add or Shelf_AddRequest. */
export function namespaceDefining(symbol: string): string | undefined {
  return nameFrom(symbol.split(/\.|_(?=[A-Z])/, 1)[0] ?? "");
}

/** The letters and digits of any text, with a capital for each word. */
export function pascalCase(text: string): string {
  return text.replace(/(?:[^A-Za-z0-9]+|^)([a-z]?)/g, (_, letter: string) => letter.toUpperCase());
}

function protoName(name: string): string {
  const stem = name
    .replace(/(?:^|[_.-])([a-z])/g, (_, letter: string) => letter.toUpperCase())
    .replace(/[.-]/g, "_");
  if (/^[A-Z]/.test(stem) && !/_(?!\d)/.test(stem)) {
    for (const [suffix, spell] of Object.entries(SPELLINGS)) if (spell(stem) === name) return stem + suffix;
  }
  return pascalCase(name).replace(/^(?![A-Z])/, "X") + HEX_SUFFIX + Buffer.from(name).toString("hex");
}

function nameFrom(given: string): string | undefined {
  const at = given.search(/_[a-z]|$/);
  const suffix = given.slice(at);
  const name = suffix.startsWith(HEX_SUFFIX)
    ? Buffer.from(suffix.slice(HEX_SUFFIX.length), "hex").toString()
    : SPELLINGS[suffix]?.(given.slice(0, at));
  return name && ID_PART.test(name) && protoName(name) === given ? name : undefined;
}

function separated(stem: string, separator: string): string {
  return stem
    .replaceAll("_", separator)
    .replace(/[A-Z]/g, (capital, at: number) => (at > 0 ? separator : "") + capital.toLowerCase());
}
