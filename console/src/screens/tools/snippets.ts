// A call as text to paste elsewhere. Whatever the input holds, the tool gets the same value.
import { spellOutHidden } from "../../text/hidden.js";
import { formatJson, JSON_TOKEN, jsonProblem, markedNumber } from "../../text/json.js";
import type { ToolCall } from "./runs.js";

export type Format = "command" | "curl" | "grpcurl" | "typescript" | "python";

/** Linux takes at most 128 KiB in one argument, and a character here may be three bytes. */
const MAX_ARGUMENT_LENGTH = 30_000;
/** Python's parser refuses brackets that are nested much deeper. */
const MAX_PLAIN_DEPTH = 32;
const PYTHON_WORDS = new Map(Object.entries({ true: "True", false: "False", null: "None" }));

/** Undefined while the input is no JSON object. Without `httpUrl`, curl goes by the variable TENON_URL. */
export function snippetOf(format: Format, request: ToolCall, httpUrl = ""): string | undefined {
  const given = request.inputJson.trim() || "{}";
  if (jsonProblem(given) || !given.startsWith("{")) return undefined;
  // On one line and with no hidden character, it survives the clipboard and a terminal.
  const inputJson = spellOutHidden(given.match(JSON_TOKEN)?.join("") ?? "");
  return WRITERS[format]({ ...request, inputJson }, httpUrl);
}

const WRITERS: Record<Format, (request: ToolCall, httpUrl: string) => string> = {
  command({ tool, inputJson, stackId }) {
    const { argument, stdin } = passed(inputJson, "-");
    const options = `${stackId ? `--stack ${quoted(stackId)} ` : ""}--input ${argument}`;
    // An id may begin with a hyphen, and would then be taken for an option.
    const words = tool.startsWith("-") ? `${options} -- ${quoted(tool)}` : `${quoted(tool)} ${options}`;
    return `tenon call ${words}${stdin}`;
  },

  curl({ tool, inputJson, stackId }, httpUrl) {
    const { argument, stdin } = passed(inputJson, "@-");
    const path = `/tools/${encodeURIComponent(tool)}`;
    const url = httpUrl ? quoted(httpUrl.replace(/\/$/, "") + path) : `"$TENON_URL"${quoted(path)}`;
    return continued([
      `curl ${url}`,
      '-H "Authorization: Bearer $TOKEN"',
      "-H 'Content-Type: application/json'",
      ...(stackId ? [`-H ${quoted(`tenon-stack: ${stackId}`)}`] : []),
      `--data-binary ${argument}${stdin}`,
    ]);
  },

  grpcurl({ tool, inputJson, stackId }) {
    const { argument, stdin } = passed(literal({ tool, input_json: inputJson, stack_id: stackId }), "@");
    return continued([
      "grpcurl -plaintext",
      `-d ${argument}`,
      `"$(tenon address)" tenon.v1.ToolService/CallTool${stdin}`,
    ]);
  },

  typescript({ tool, inputJson, stackId }) {
    const [method, input] = isPlain(inputJson)
      ? ["call", formatJson(inputJson)]
      : ["callJson", literal(inputJson)];
    const options = stackId ? `, { stackId: ${literal(stackId)} }` : "";
    return [
      'import { connect } from "tenon-sdk";',
      "",
      "const tenon = connect();",
      `const output = await tenon.${method}(${literal(tool)}, ${input}${options});`,
      "console.log(output);",
    ].join("\n");
  },

  python({ tool, inputJson, stackId }) {
    const [method, input] = isPlain(inputJson)
      ? ["call", pythonDict(inputJson)]
      : ["call_json", literal(inputJson)];
    const options = stackId ? `, stack_id=${literal(stackId)}` : "";
    return [
      "from tenon_sdk import Client",
      "",
      "with Client() as tenon:",
      `    output = tenon.${method}(${literal(tool)}, ${input}${options})`,
      "    print(output)",
    ].join("\n");
  },
};

/** One word for a POSIX shell. */
function quoted(text: string): string {
  return /^[\w./:@-]+$/.test(text) ? text : `'${spellOutHidden(text).replaceAll("'", "'\\''")}'`;
}

/** A line of JSON as an argument, or on stdin if it is long. It begins with a brace, so it cannot end the text. */
function passed(json: string, fromStdin: string): { argument: string; stdin: string } {
  if (json.length <= MAX_ARGUMENT_LENGTH) return { argument: quoted(json), stdin: "" };
  return { argument: fromStdin, stdin: ` <<'JSON'\n${json}\nJSON` };
}

function continued(lines: readonly string[]): string {
  return lines.join(" \\\n  ");
}

function literal(value: unknown): string {
  return spellOutHidden(JSON.stringify(value));
}

/** Whether JavaScript and Python read the JSON, written as code, as the same value. */
function isPlain(json: string): boolean {
  let depth = 0;
  for (const [token] of json.matchAll(JSON_TOKEN)) {
    depth += Number("{[".includes(token)) - Number("}]".includes(token));
    const isInexact = typeof markedNumber(token) === "string";
    if (isInexact || depth > MAX_PLAIN_DEPTH || token === '"__proto__"' || /\\[u/]/.test(token)) return false;
  }
  return true;
}

function pythonDict(json: string): string {
  return formatJson(json)
    .replace(JSON_TOKEN, (token) => PYTHON_WORDS.get(token) ?? token)
    .replace(/\n( *)/g, "\n    $1$1");
}
