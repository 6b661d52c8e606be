import type { CallEvent, ToolService } from "#gen/tools";
import { TenonError } from "#sdk/errors";
import type { Stub } from "#sdk/wire/channel";
import { deferred } from "../../broker/base/waiting.js";
import type { Ledger } from "./ledger.js";

/** The output of a call's last event. */
export function outputOf({ body }: CallEvent): string {
  if (body.case === "failure") throw new TenonError(body.value.code, body.value.message);
  if (body.case !== "outputJson") throw new Error("The call ended with no answer");
  return body.value;
}

/** One Pipeline stream for the whole run. The SDK's client would hide a second answer, and answers a cancel itself. */
export class StrictPipeline {
  readonly #stream;
  readonly #open = new Map<number, (answer: CallEvent) => void>();
  #lastId = 0;

  constructor(tools: Stub<typeof ToolService>, ledger: Ledger) {
    this.#stream = tools.pipeline();
    this.#stream.on("error", (error) => ledger.problem(`The Pipeline stream failed: ${error.message}`));
    this.#stream.on("data", ({ events }: { events: CallEvent[] }) => {
      for (const event of events) {
        const answer = this.#open.get(event.id);
        if (!answer) ledger.problem(`A Pipeline call got ${event.body.case} after its answer`);
        else if (event.body.case !== "progress") {
          this.#open.delete(event.id);
          answer(event);
        }
      }
    });
  }

  async call(request: { tool: string; inputJson: string }, cancelAfterMs?: number): Promise<string> {
    const id = ++this.#lastId;
    const answer = deferred<CallEvent>();
    this.#open.set(id, answer.resolve);
    this.#stream.write({ calls: [{ id, request }] });
    // Sent even if the answer has come, as when the two cross on the wire.
    if (cancelAfterMs !== undefined) setTimeout(() => this.#stream.write({ cancel: [id] }), cancelAfterMs);
    return outputOf(await answer.promise);
  }

  end(): void {
    this.#stream.end();
  }
}
