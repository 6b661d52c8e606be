import { create } from "@bufbuild/protobuf";
import type { Command } from "commander";
import { type Operation, OperationSchema } from "#gen/operations";
import {
  GetWorkflowResponseSchema,
  type Workflow,
  WorkflowRunSchema,
  WorkflowSchema,
  WorkflowService,
} from "#gen/workflows";
import type { Channel } from "#sdk/wire/channel";
import { brokerError } from "../../base/errors.js";
import { parseLimit } from "../input/options.js";
import { type JsonOption, jsonOption, printJsonText, printMessage, printMessages } from "../terminal/json.js";
import { formatTime, note, print, printFields, printTable } from "../terminal/output.js";
import { clientCommand, withDaemon } from "./connection.js";
import { addRunCommand, itemCount, readSource, timeTaken } from "./workflow-run.js";

const FILE = "the workflow's YAML, or - for stdin";
const RUN = "the run, as `tenon workflow runs` lists it";

interface RunsOptions extends JsonOption {
  readonly state?: string;
  readonly limit: number;
}

interface ShowOptions extends JsonOption {
  readonly calls?: boolean;
}

export function addCommands(program: Command): void {
  const workflow = program.command("workflow").description("check, run and keep workflows of tool calls");
  const action =
    <Options>(act: (daemon: Channel, argument: string, options: Options) => Promise<void>) =>
    (argument: string, options: Options, command: Command) =>
      withDaemon(command, (daemon) => act(daemon, argument, options));

  clientCommand(workflow, "check")
    .description("find a workflow's faults without running it")
    .argument("<file>", FILE)
    .addOption(jsonOption())
    .action(action<JsonOption>((daemon, file, { json }) => (json ? listProblems : check)(daemon, file)));
  addRunCommand(workflow);
  clientCommand(workflow, "add")
    .description("keep a workflow as the tool workflow.<name>, in place of any of that name")
    .argument("<file>", FILE)
    .option(
      "--if-revision <revision>",
      "only in place of this revision, as `workflow get` gave it; '' for none",
    )
    .action(action(add));
  clientCommand(workflow, "get")
    .description("print an added workflow's YAML, and on stderr its revision")
    .argument("<name>")
    .addOption(jsonOption())
    .action(action(get));
  clientCommand(workflow, "schema")
    .description("print the JSON Schema of a workflow's file, for an editor")
    .action((_, command: Command) =>
      withDaemon(command, async (daemon) =>
        printJsonText((await daemon.stub(WorkflowService).getWorkflowSchema({})).schemaJson),
      ),
    );
  clientCommand(workflow, "remove")
    .description("remove an added workflow; its runs stay")
    .argument("<name>")
    .action(action(remove));
  clientCommand(workflow, "list")
    .description("list the added workflows")
    .addOption(jsonOption())
    .action((options: JsonOption, command: Command) =>
      withDaemon(command, (daemon) => list(daemon, options)),
    );
  clientCommand(workflow, "runs")
    .description("list runs, newest first")
    .argument("[name]", "only this workflow's")
    .option("--state <state>", "only queued, running, succeeded, failed or cancelled ones")
    .option("--limit <count>", "at most this many", parseLimit, 20)
    .addOption(jsonOption())
    .action(action(runs));
  clientCommand(workflow, "show")
    .description("show a run and its steps")
    .argument("<id>", RUN)
    .option("--calls", "list its tool calls instead, each with attempts, input and output")
    .addOption(jsonOption())
    .action(
      action<ShowOptions>((daemon, id, options) => (options.calls ? showCalls : show)(daemon, id, options)),
    );
  clientCommand(workflow, "cancel").description("cancel a run").argument("<id>", RUN).action(action(cancel));
}

async function check(daemon: Channel, file: string): Promise<void> {
  const { name, stepIds, warnings } = await daemon
    .stub(WorkflowService)
    .checkWorkflow({ source: await readSource(file) });
  await print(`No faults in ${name}. Its steps: ${stepIds.join(", ")}`);
  await printWarnings(warnings);
}

async function listProblems(daemon: Channel, file: string): Promise<void> {
  const source = await readSource(file);
  const workflow = await daemon.stub(WorkflowService).checkWorkflow({ source, listProblems: true });
  await printMessage(WorkflowSchema, workflow);
  if (workflow.problems.length > 0) throw brokerError("INVALID_FILE", `${source.fileName} has faults`);
}

async function get(daemon: Channel, name: string, { json }: JsonOption): Promise<void> {
  const found = await daemon.stub(WorkflowService).getWorkflow({ name });
  if (json) return printMessage(GetWorkflowResponseSchema, found);
  await print(found.yaml.replace(/\r?\n$/, ""));
  note(`Revision ${found.workflow?.revision}`);
}

async function add(daemon: Channel, file: string, { ifRevision }: { ifRevision?: string }): Promise<void> {
  const { name, warnings } = await daemon
    .stub(WorkflowService)
    .addWorkflow({ source: await readSource(file), ifRevision });
  await print(`Added the tool workflow.${name}`);
  await printWarnings(warnings);
}

async function printWarnings(warnings: readonly string[]): Promise<void> {
  for (const warning of warnings) await print(`warning: ${warning}`);
}

async function remove(daemon: Channel, name: string): Promise<void> {
  await daemon.stub(WorkflowService).removeWorkflow({ name });
  await print(`Removed the tool workflow.${name}`);
}

async function list(daemon: Channel, { json }: JsonOption): Promise<void> {
  const workflows: Workflow[] = await collect(async (pageToken) => {
    const page = await daemon.stub(WorkflowService).listWorkflows({ pageToken });
    return [page.workflows, page.nextPageToken];
  });
  if (json) return printMessages(WorkflowSchema, workflows);
  await printTable({
    headings: ["NAME", "STEPS", "DESCRIPTION"],
    rows: workflows.map(({ name, stepIds, description }) => [name, `${stepIds.length}`, description]),
    whenEmpty: "No workflows. Add one with `tenon workflow add FILE`.",
  });
}

async function runs(
  daemon: Channel,
  name: string | undefined,
  { state, limit, json }: RunsOptions,
): Promise<void> {
  const found: Operation[] = await collect(async (pageToken) => {
    const page = await daemon.stub(WorkflowService).listWorkflowRuns({ name, state, pageToken });
    return [page.runs, page.nextPageToken];
  }, limit);
  if (json) return printMessages(OperationSchema, found);
  await printTable({
    headings: ["ID", "WORKFLOW", "STATE", "CREATED", "TOOK", "FAILURE"],
    rows: found.map((run) => [
      run.id,
      run.name,
      run.state,
      formatTime(run.createdAt),
      timeTaken(run),
      failureOf(run),
    ]),
    whenEmpty: "No runs.",
  });
}

async function show(daemon: Channel, id: string, { json }: JsonOption): Promise<void> {
  const run = await daemon.stub(WorkflowService).getWorkflowRun({ id });
  if (json) return printMessage(WorkflowRunSchema, run);
  const { operation = create(OperationSchema), steps } = run;
  await printFields({
    Workflow: operation.name,
    State: operation.state,
    Owner: operation.owner,
    Stack: operation.stackId,
    Created: formatTime(operation.createdAt),
    Took: timeTaken(operation),
    Input: operation.inputJson,
    Output: operation.outputJson,
    Failure: failureOf(operation),
  });
  await print("");
  await printTable({
    headings: ["STEP", "TOOL", "STATE", "ITEMS", "TOOK", "FAILURE"],
    rows: steps.map((step) => [
      step.id,
      step.tool,
      step.state,
      itemCount(step),
      timeTaken(step),
      failureOf(step),
    ]),
    whenEmpty: "No step has started.",
  });
}

async function showCalls(daemon: Channel, runId: string, { json }: JsonOption): Promise<void> {
  const calls: Operation[] = await collect(async (pageToken) => {
    const page = await daemon.stub(WorkflowService).listWorkflowCalls({ runId, pageToken });
    return [page.calls, page.nextPageToken];
  });
  calls.reverse();
  if (json) return printMessages(OperationSchema, calls);
  await printTable({
    headings: ["STEP", "STATE", "ATTEMPTS", "TOOK", "INPUT → RESULT"],
    rows: calls.map((call) => [
      call.key ?? "",
      call.state,
      `${call.attempts}`,
      timeTaken(call),
      `${call.inputJson} → ${call.outputJson || failureOf(call)}`,
    ]),
    whenEmpty: "It has made no calls.",
  });
}

async function cancel(daemon: Channel, id: string): Promise<void> {
  const { operation } = await daemon.stub(WorkflowService).cancelWorkflowRun({ id });
  await print(operation?.state === "cancelled" ? `Cancelled ${id}` : `${id} had already ${operation?.state}`);
}

function failureOf({ failure }: Pick<Operation, "failure">): string {
  return failure?.message ?? "";
}

async function collect<Item>(
  read: (pageToken: string) => Promise<[Item[], string]>,
  limit = Infinity,
): Promise<Item[]> {
  const items: Item[] = [];
  let pageToken = "";
  do {
    const [page, next] = await read(pageToken);
    items.push(...page);
    pageToken = next;
  } while (pageToken && items.length < limit);
  return items.slice(0, limit);
}
