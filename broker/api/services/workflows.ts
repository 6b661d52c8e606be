import { create } from "@bufbuild/protobuf";
import { type Workflow, WorkflowSchema, WorkflowService } from "#gen/workflows";
import type { Definition } from "../../jobs/workflows/definition.js";
import type { Workflows } from "../../jobs/workflows/workflows.js";
import type { Caller } from "../../policy/access/caller.js";
import { missingPermission } from "../../policy/access/principal.js";
import { type Implementation, implement } from "../service.js";

export function workflowService(workflows: Workflows): Implementation {
  const { runs } = workflows;
  const withWarnings = (caller: Caller, definition: Definition): Workflow => ({
    ...describe(definition),
    warnings: workflows.warningsOf(caller, definition),
  });
  return implement(WorkflowService, {
    checkWorkflow: async ({ source }, { caller }) =>
      withWarnings(caller, await workflows.check(caller, source)),
    async runWorkflow(request, { caller, signal }, send) {
      const started = await workflows.start(caller, request);
      await send({ event: { case: "started", value: { ...started, inputJson: "" } } });
      const ended = await runs.watch(caller, started.id, signal, (value) =>
        send({ event: { case: "step", value } }),
      );
      await send({ event: { case: "ended", value: { ...ended, inputJson: "" } } });
    },
    addWorkflow: async ({ source }, { caller }) => withWarnings(caller, await workflows.add(caller, source)),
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
