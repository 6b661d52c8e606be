import { create } from "@bufbuild/protobuf";
import {
  type StepOutline,
  StepOutlineSchema,
  type Workflow,
  WorkflowProblemSchema,
  WorkflowSchema,
  WorkflowService,
} from "#gen/workflows";
import type { Definition, Step } from "../../jobs/workflows/definition.js";
import { portableSchemaJson } from "../../jobs/workflows/format.js";
import { revisionOf } from "../../jobs/workflows/library.js";
import type { Workflows } from "../../jobs/workflows/workflows.js";
import type { Caller } from "../../policy/access/caller.js";
import { missingPermission } from "../../policy/access/principal.js";
import { EVENT_TYPES } from "../../policy/events/visibility.js";
import { type Implementation, implement } from "../service.js";

export function workflowService(workflows: Workflows): Implementation {
  const { runs } = workflows;
  const inFull = (caller: Caller, definition: Definition): Workflow => ({
    ...describe(definition),
    warnings: workflows.warningsOf(caller, definition),
    revision: revisionOf(definition.yaml),
    steps: Array.from(definition.steps.values(), outline),
  });
  return implement(WorkflowService, {
    async checkWorkflow({ source, listProblems }, { caller }) {
      if (!listProblems) return inFull(caller, await workflows.check(caller, source));
      const { definition, problems } = await workflows.inspect(caller, source);
      const read = definition ? inFull(caller, definition) : create(WorkflowSchema);
      return { ...read, problems: problems.map((problem) => create(WorkflowProblemSchema, problem)) };
    },
    async runWorkflow(request, { caller, signal }, send) {
      const started = await workflows.start(caller, request);
      await send({ event: { case: "started", value: { ...started, inputJson: "" } } });
      const ended = await runs.watch(caller, started.id, signal, (value) =>
        send({ event: { case: "step", value } }),
      );
      await send({ event: { case: "ended", value: { ...ended, inputJson: "" } } });
    },
    addWorkflow: async ({ source, ifRevision }, { caller }) =>
      inFull(caller, await workflows.add(caller, source, ifRevision)),
    async getWorkflow({ name }, { caller }) {
      const definition = await workflows.get(caller, name);
      return { workflow: inFull(caller, definition), yaml: definition.yaml };
    },
    getWorkflowSchema: () => ({ schemaJson: portableSchemaJson(EVENT_TYPES) }),
    removeWorkflow: ({ name }) => workflows.remove(name).then(() => ({})),
    listWorkflows(request, { caller }) {
      const { definitions, nextPageToken } = workflows.list(caller, request);
      return { workflows: definitions.map(describe), nextPageToken };
    },
    async listWorkflowRuns(request, { caller }) {
      const { operations, nextPageToken } = await runs.list(caller, request);
      return { runs: operations, nextPageToken };
    },
    getWorkflowRun: ({ id }, { caller }) => runs.get(caller, id),
    async listWorkflowCalls(request, { caller }) {
      // They hold the outputs of tools that such a caller was only lent.
      if (caller.principal.permissions.isConfined) throw missingPermission(caller.principal, "operations");
      const { operations, nextPageToken } = await runs.calls(caller, request.runId, request);
      return { calls: operations, nextPageToken };
    },
    cancelWorkflowRun: ({ id }, { caller }) => runs.cancel(caller, id),
  });
}

function describe({ name, description, inputSchema, steps }: Definition): Workflow {
  return create(WorkflowSchema, {
    name,
    description,
    inputSchemaJson: inputSchema.json,
    stepIds: [...steps.keys()],
  });
}

function outline({ id, entry, needs, line, input, condition, items }: Step): StepOutline {
  const reads = new Set([input, condition, items].flatMap((template) => template?.steps ?? []));
  return create(StepOutlineSchema, { id, tool: entry.tool, needs: [...needs], reads: [...reads], line });
}
