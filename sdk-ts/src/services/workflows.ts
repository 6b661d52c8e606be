import type { MessageInitShape } from "@bufbuild/protobuf";
import { Code, fromFailure, TenonError } from "../errors.js";
import { type RunWorkflowRequestSchema, WorkflowService } from "../gen/tenon/v1/workflows_pb.js";
import { type JsonObject, parseObject } from "../json.js";
import { jsonOf, type Scope, type StackOptions, type WaitOptions } from "./scope.js";

/** A run is durable: giving up the wait leaves it going, as an operation of the kind "workflow". */
export interface RunWorkflowOptions extends StackOptions, WaitOptions {}

/** Runs workflows, which a plugin needs the `tools.call` permission for. */
export class Workflows {
  readonly #scope: Scope;

  /** @internal */
  constructor(scope: Scope) {
    this.#scope = scope;
  }

  /** Runs an added workflow to its end. Gives its output, or throws its failure. */
  run<Output = JsonObject>(
    name: string,
    input: object = {},
    options: RunWorkflowOptions = {},
  ): Promise<Output> {
    return this.#run({ case: "name", value: name }, input, options);
  }

  /** The same for the text of a workflow, which need not have been added. */
  runYaml<Output = JsonObject>(
    yaml: string,
    input: object = {},
    options: RunWorkflowOptions = {},
  ): Promise<Output> {
    return this.#run({ case: "source", value: { yaml } }, input, options);
  }

  async #run<Output>(
    workflow: MessageInitShape<typeof RunWorkflowRequestSchema>["workflow"],
    input: object,
    options: RunWorkflowOptions,
  ): Promise<Output> {
    const request = { workflow, inputJson: jsonOf(input), stackId: options.stackId };
    const events = this.#scope.stub(WorkflowService).runWorkflow(request, this.#scope.rpc(options));
    for await (const { event } of events) {
      if (event.case !== "ended") continue;
      const { state, failure, outputJson } = event.value;
      if (state === "succeeded") return parseObject(outputJson) as Output;
      throw failure ? fromFailure(failure) : new TenonError(Code.Unknown, `The run ended as ${state}`);
    }
    throw new TenonError(Code.Unavailable, "The broker did not say how the run ended", { mayHaveRun: true });
  }
}
