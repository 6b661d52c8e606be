import { homedir } from "node:os";
import { basename, dirname, sep } from "node:path";
import { type ParseError, parse, printParseErrorCode } from "jsonc-parser";
import { invalidFile, readTextFile } from "../../base/config/text-file.js";
import { isObject, valueAt } from "../../base/json/values.js";

/** Where the clients keep their servers: most of them, VS Code's mcp.json, and its settings.json. */
const SECTIONS = [["mcpServers"], ["servers"], ["mcp", "servers"]];
/** A file in one of these belongs to the project around it. */
const SETTINGS_FOLDERS = [".vscode", ".cursor", ".gemini", ".roo"];

/** The JSON file in which a desktop client lists its MCP servers. */
export class ClientFile {
  /** Each server's entry by name, unchecked, so that a bad one costs only itself. */
  readonly servers: ReadonlyMap<string, unknown>;
  /** Where relative paths start. */
  readonly baseDir: string;

  /** `path` is absolute. */
  constructor(readonly path: string) {
    const root = readJson(path);
    const sections = SECTIONS.map((keys) => valueAt(root, keys)).filter(isObject);
    if (sections.length === 0) throw invalidFile(`${path} has no "mcpServers" or "servers" object`);
    this.servers = new Map(sections.flatMap((section) => Object.entries(section)));
    const dir = dirname(path);
    this.baseDir = SETTINGS_FOLDERS.includes(basename(dir)) ? dirname(dir) : dir;
  }

  /** Fills in the variables that name places, and leaves any others. */
  withPlaces(text: string): string {
    const places = new Map([
      ["workspaceFolder", this.baseDir],
      ["workspaceFolderBasename", basename(this.baseDir)],
      ["userHome", homedir()],
      ["pathSeparator", sep],
      ["/", sep],
    ]);
    return text.replace(/\$\{([^{}]+)\}/g, (whole, name: string) => places.get(name) ?? whole);
  }
}

function readJson(path: string): unknown {
  const text = readTextFile(path);
  const errors: ParseError[] = [];
  const root: unknown = parse(text, errors, { allowTrailingComma: true });
  const [first] = errors;
  if (!first) return root;
  if (text.trim() === "") throw invalidFile(`${path} is empty`);
  if (/^\s*```/.test(text))
    throw invalidFile(`${path} begins with a Markdown fence; remove the \`\`\` lines`);
  // The text is not quoted, since it may hold a credential.
  const lines = text.slice(0, first.offset).split(/\r\n?|\n/);
  const place = `${path}:${lines.length}:${(lines.at(-1)?.length ?? 0) + 1}`;
  const fault = printParseErrorCode(first.error).replace(/\B[A-Z]/g, " $&");
  throw invalidFile(`${place}: not valid JSON: ${fault.toLowerCase()}`);
}
