import { randomUUID } from "node:crypto";
import { tooLarge } from "../../base/errors.js";
import type { RunTask } from "../../base/workers/task.js";
import { isLongerThan } from "../../tools/payload.js";
import type { Rendering, RenderTask, RunValue } from "./rendering.js";
import type { TemplateText } from "./template.js";

/** A value up to this length is sent with each item, since that costs less than asking twice. */
const MAX_RESENT_LENGTH = 16 * 1024;

/** A run's inputs and the outputs of its steps, which it holds only as text, and what it makes of them. */
export class RunValues {
  readonly #inputs: Required<RunValue>;
  /** Of the ended steps whose dependents may run. */
  readonly #outputs = new Map<string, Required<RunValue>>();
  readonly #fallible = new Set<string>();
  readonly #run: RunTask;
  readonly #maxBytes: number;

  constructor(inputsJson: string, run: RunTask, maxBytes: number) {
    this.#inputs = toValue(inputsJson);
    this.#run = run;
    this.#maxBytes = maxBytes;
  }

  has(stepId: string): boolean {
    return this.#outputs.has(stepId);
  }

  add(stepId: string, outputJson: string, { isFailure }: { isFailure: boolean }): void {
    this.#outputs.set(stepId, toValue(outputJson));
    if (isFailure) this.#fallible.add(stepId);
  }

  /** For an item of a loop, a large value is sent only to a thread that turns out not to have it. */
  async render<Result>(
    task: RenderTask<Result>,
    template: TemplateText,
    { loop, secretMark }: Pick<Rendering, "loop" | "secretMark"> = {},
  ): Promise<Result> {
    const attempt = (
      send: (value: RunValue) => RunValue,
    ): Result | undefined | Promise<Result | undefined> => {
      const outputs = this.#outputsOf(template.steps);
      return this.#run(task, {
        template,
        inputs: template.readsInputs ? send(this.#inputs) : undefined,
        steps: new Map(outputs.map(([id, value]) => [id, send(value)])),
        fallible: new Set(template.steps.filter((id) => this.#fallible.has(id))),
        loop,
        secretMark,
        maxBytes: this.#maxBytes,
      });
    };
    const result = loop && (await attempt(withoutLargeText));
    return result ?? ((await attempt((value) => value)) as Result);
  }

  /** The JSON of `workflow_state`. */
  stateJson(stepIds: Iterable<string>): string {
    const members = this.#outputsOf(stepIds).map(([id, { json }]) => `"${id}":${json}`);
    const length = members.reduce((sum, member) => sum + member.length, 0);
    const json = length > this.#maxBytes ? undefined : `{${members.join(",")}}`;
    if (json !== undefined && !isLongerThan(this.#maxBytes, json)) return json;
    throw tooLarge(`Its workflow_state has more than ${this.#maxBytes} bytes (limits.max_payload_bytes)`);
  }

  #outputsOf(stepIds: Iterable<string>): [string, Required<RunValue>][] {
    return [...stepIds].flatMap((id): [string, Required<RunValue>][] => {
      const output = this.#outputs.get(id);
      return output ? [[id, output]] : [];
    });
  }
}

export function toValue(json: string): Required<RunValue> {
  return { id: randomUUID(), length: json.length, json };
}

function withoutLargeText(value: RunValue): RunValue {
  return value.length > MAX_RESENT_LENGTH ? { id: value.id, length: value.length } : value;
}
