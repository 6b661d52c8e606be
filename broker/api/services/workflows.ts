import { create } from "@bufbuild/protobuf";
import { type Workflow, WorkflowSchema, WorkflowService } from "#gen/workflows";
import type { Definition } from "../../jobs/workflows/definition.js";
import type { Workflows } from "../../jobs/workflows/workflows.js";
import { type Implementation, implement } from "../service.js";

export function workflowService(workflows: Workflows): Implementation {
  const { runs } = workflows;
  const needs = "tools.call";
  return implement(WorkflowService, {
    checkWorkflow: {
      needs,
      run: async ({ source }, { principal }) => describe(await workflows.check(principal, source)),
    },
    runWorkflow: {
      needs,
      async run(request, context, send) {
        const started = await workflows.start(context, request);
        await send({ event: { case: "started", value: { ...started, inputJson: "" } } });
        const ended = await runs.watch(context, started.id, context.signal, (value) =>
          send({ event: { case: "step", value } }),
        );
        await send({ event: { case: "ended", value: { ...ended, inputJson: "" } } });
      },
    },
    addWorkflow: {
      needs: "operator",
      run: async ({ source }, { principal }) => describe(await workflows.add(principal, source)),
    },
    removeWorkflow: { needs: "operator", run: ({ name }) => workflows.remove(name).then(() => ({})) },
    listWorkflows: {
      needs,
      run(request, { principal }) {
        const { definitions, nextPageToken } = workflows.list(principal, request);
        return { workflows: definitions.map(describe), nextPageToken };
      },
    },
    listWorkflowRuns: {
      needs,
      async run(request, context) {
        const { operations, nextPageToken } = await runs.list(context, request);
        return { runs: operations, nextPageToken };
      },
    },
    getWorkflowRun: { needs, run: ({ id }, context) => runs.get(context, id) },
    listWorkflowCalls: {
      needs,
      async run(request, context) {
        const { operations, nextPageToken } = await runs.calls(context, request.runId, request);
        return { calls: operations, nextPageToken };
      },
    },
    cancelWorkflowRun: { needs, run: ({ id }, context) => runs.cancel(context, id) },
  });
}

function describe({ name, description, inputSchemaJson, steps }: Definition): Workflow {
  return create(WorkflowSchema, { name, description, inputSchemaJson, stepIds: [...steps.keys()] });
}
