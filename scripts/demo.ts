// A tour of Tenon in a temporary home: two plugins in two languages, one client, one memory.
import { deepStrictEqual } from "node:assert/strict";
import { inspect, styleText } from "node:util";
import { Code, connect, TenonError } from "#sdk";
import { scratchTenon } from "./scratch-home.js";
import { missingTools } from "./toolchains.js";

const noPython = missingTools("python3");
const tenon = scratchTenon();

heading("Start a daemon in a temporary home");
await shell("start");
const client = connect({ address: (await tenon("address")).trim(), token: "" });

heading("Add a plugin written in TypeScript, and call it over gRPC");
await shell("plugin", "add", "plugins/examples/shelf");
await call("shelf.add", { title: "Middlemarch", author: "George Eliot" });
await call("shelf.finish", { title: "Middlemarch", rating: 5 });

heading("Add one written in Python with no SDK, and call it in the same way");
if (noPython) {
  console.log(`Skipping this part, which needs ${noPython}: not installed.`);
} else {
  await shell("plugin", "add", "plugins/examples/sources");
  const statement = "Middlemarch is a short read";
  const { claim } = await call("sources.claim", { source: "reviews.example", domain: "books", statement });
  await call("sources.settle", { claim, held: false });
  await shell("trust", "get", "reviews.example");
}

heading("The broker refuses a bad input before the plugin sees it");
await refused("shelf.finish", { title: 1871, rating: 11 });

heading("Each memory has its source, which the broker sets and no plugin can choose");
const memories = await shell("memory", "search", "Middlemarch");
const writers = noPython ? ["plugin:shelf"] : ["plugin:shelf", "plugin:sources"];
deepStrictEqual([...new Set(memories.match(/plugin:\w+/g))].sort(), writers);

heading("Run a workflow: import a review, search it, call both plugins, and remember the result");
if (noPython) {
  console.log(`Skipping this part, which needs ${noPython}: not installed.`);
} else {
  const review = "Emma is a comedy about matchmaking.";
  const input = ["title=Emma", "reviewer=reviews.example", "topic=matchmaking", `review=${review}`];
  const output = await shell("workflow", "run", "plugins/examples/review.yaml", ...input);
  deepStrictEqual(JSON.parse(output).passages, [review]);
  const [{ id }] = JSON.parse(await tenon("workflow", "runs", "--json"));
  await shell("workflow", "show", id);
}

heading("Stop the daemon, and its plugins with it");
client.close();
await shell("stop");

function heading(text: string): void {
  console.log(`\n${styleText("bold", `# ${text}`)}`);
}

function showInput(text: string): void {
  console.log(`\n${styleText("cyan", text)}`);
}

async function shell(...args: string[]): Promise<string> {
  showInput(`$ tenon ${args.map((arg) => (arg.includes(" ") ? `"${arg}"` : arg)).join(" ")}`);
  const output = await tenon(...args);
  process.stdout.write(output);
  return output;
}

async function call(tool: string, input: object): Promise<Record<string, unknown>> {
  showInput(`> client.call("${tool}", ${JSON.stringify(input)})`);
  const output = await client.call(tool, input);
  console.log(inspect(output, { breakLength: 110, colors: process.stdout.isTTY }));
  return output;
}

async function refused(tool: string, input: object): Promise<void> {
  try {
    await call(tool, input);
  } catch (error) {
    if (!(error instanceof TenonError && error.code === Code.InvalidArgument)) throw error;
    console.log(`${error.reason}: ${error.message}`);
    return;
  }
  throw new Error(`${tool} took an input that it should have refused`);
}
