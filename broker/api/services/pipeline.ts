import type { Readable } from "node:stream";
import { toBinary } from "@bufbuild/protobuf";
import {
  type CallEvent,
  type CallToolRequest,
  FailureSchema,
  type PipelineCall,
  type PipelineRequest,
  type PipelineResponseSchema,
} from "#gen/tools";
import { type TenonError, toFailure } from "#sdk/errors";
import { lengthOfPayload } from "#sdk/payload";
import { Batcher } from "#sdk/wire/batcher";
import { OpenTable } from "#sdk/wire/open-table";
import { fromStatus, toStatus } from "#sdk/wire/status";
import type { Limits } from "../../base/config/limits.js";
import { amended, asBrokerError, cancelled, invalidRequest, tooLarge } from "../../base/errors.js";
import type { Json } from "../../base/json/binary.js";
import { whenAborted } from "../../base/waiting.js";
import type { Dispatcher } from "../../tools/dispatcher.js";
import { DECLINED, type Question } from "../../tools/elicitation.js";
import type { OpenCall } from "../../tools/open-call.js";
import { ReceiveLimit } from "../../tools/receive-limit.js";
import { watcherOf } from "../request-watcher.js";
import type { RpcContext, Send } from "../service.js";

interface Deps {
  readonly dispatcher: Dispatcher;
  readonly limits: Limits;
  readonly send: Send<typeof PipelineResponseSchema>;
}

/** What it takes to keep a call, besides its input. */
const CALL_OVERHEAD_BYTES = 256;
/** One message can hold 100,000 calls, and other callers go on between slices of them. */
const CALLS_PER_TURN = 256;

export async function servePipeline(stream: Readable, context: RpcContext, deps: Deps): Promise<void> {
  let pipeline: Pipeline | undefined;
  let release = (): void => {};
  try {
    await new Promise<void>((resolve, reject) => {
      pipeline = new Pipeline(stream, context, deps, (error) => (error ? reject(error) : resolve()));
      release = whenAborted(context.signal, () => reject(context.signal.reason));
    });
  } catch (thrown) {
    // The stream's status is the only answer that its open calls get.
    throw amended(asBrokerError(thrown), { mayHaveRun: true });
  } finally {
    release();
    pipeline?.close();
  }
}

/** Many calls on one stream. It stops reading, instead of refusing, when too much is open or unread. */
class Pipeline {
  readonly #stream: Readable;
  readonly #context: RpcContext;
  readonly #deps: Deps;
  readonly #end: (error?: TenonError) => void;
  readonly #events: Batcher<CallEvent>;
  /** A call is here from before it starts, since it may end before `start` returns it. */
  readonly #open = new OpenTable<number, { call?: OpenCall; length: number }>();
  #openLength = 0;
  /** What the open calls and the backlog take of the memory budget. */
  #heldBytes = 0;
  /** Calls that were read but not started, last first, and those of them that are cancelled already. */
  #backlog: PipelineCall[] = [];
  readonly #cancelled = new Set<number>();
  #receiveLimit = new ReceiveLimit();
  #state: "reading" | "half-closed" | "closed" = "reading";
  #pumpScheduled = false;
  /** The questions that await an answer, once the client has said that it gives them. */
  #questions: Map<number, (resultJson: string) => void> | undefined;
  #lastQuestionId = 0;

  constructor(stream: Readable, context: RpcContext, deps: Deps, end: (error?: TenonError) => void) {
    this.#stream = stream;
    this.#context = context;
    this.#deps = deps;
    this.#end = end;
    this.#events = new Batcher((events) => this.#write(events));
    stream.on("data", (request: PipelineRequest) => this.#receive(request));
    stream.on("end", () => {
      if (this.#state === "reading") this.#state = "half-closed";
      this.#pumpSoon();
    });
  }

  close(): void {
    this.#events.flush();
    this.#state = "closed";
    this.#backlog = [];
    for (const { call } of this.#open.values()) call?.cancel();
  }

  #receive({ calls, cancel, maxReceiveBytes, answersElicitations, answers }: PipelineRequest): void {
    if (this.#state === "closed") return;
    if (answersElicitations) this.#questions ??= new Map();
    for (const { elicitationId, resultJson } of answers) this.#questions?.get(elicitationId)?.(resultJson);
    if (maxReceiveBytes !== undefined) {
      this.#events.flush();
      this.#receiveLimit = new ReceiveLimit(maxReceiveBytes);
    }
    // The stream is paused for as long as there is a backlog, so this replaces an empty one.
    this.#backlog = calls.reverse();
    for (const { request } of calls) this.#heldBytes += inputLength(request) + CALL_OVERHEAD_BYTES;
    this.#context.memory.resize(this.#heldBytes);
    for (const id of cancel) {
      const open = this.#open.get(id);
      if (open) open.call?.cancel();
      else this.#cancelled.add(id);
    }
    this.#pump();
  }

  #pump(): void {
    for (let started = 0; this.#backlog.length > 0; started++) {
      if (started === CALLS_PER_TURN) this.#pumpSoon();
      const next = started < CALLS_PER_TURN && this.#hasRoom() ? this.#backlog.pop() : undefined;
      if (!next) {
        this.#stream.pause();
        return;
      }
      this.#start(next);
    }
    if (this.#cancelled.size > 0) this.#cancelled.clear();
    if (this.#state === "half-closed" && this.#open.size === 0) this.#end();
    else this.#stream.resume();
  }

  #pumpSoon(): void {
    if (this.#pumpScheduled) return;
    this.#pumpScheduled = true;
    setImmediate(() => {
      this.#pumpScheduled = false;
      this.#pump();
    });
  }

  #hasRoom(): boolean {
    const { maxOpenCalls, maxWaitingCalls, maxWaitingBytes } = this.#deps.limits;
    const { link, memory } = this.#context;
    return (
      this.#open.size < maxOpenCalls + maxWaitingCalls &&
      this.#openLength <= maxWaitingBytes &&
      // A plugin's open calls may be waiting for its next one, so that is refused where a client's waits.
      (this.#open.size === 0 || link !== undefined || memory.bytes === 0 || !memory.isFull) &&
      !this.#deps.send.isBehind()
    );
  }

  #start({ id, request }: PipelineCall): void {
    if (this.#open.has(id)) {
      // An answer with that id would be taken for the first call's.
      this.close();
      this.#end(invalidRequest(`The id ${id} belongs to a call that is still open`));
      return;
    }
    const open: { call?: OpenCall; length: number } = { length: inputLength(request) };
    this.#open.set(id, open);
    this.#openLength += open.length;
    const fail = (error: TenonError): void => this.#fail(id, error);
    try {
      if (!request) throw invalidRequest("The call has no request");
      if (this.#cancelled.delete(id)) throw cancelled("The call was cancelled");
      const refusal = this.#context.link && this.#context.memory.refusal();
      if (refusal) throw refusal;
      open.call = this.#deps.dispatcher.start(request, this.#context.callerOf(request), {
        isFlowControlled: true,
        progress: (value) => {
          if (this.#deps.send.isBehind() || !this.#receiveLimit.fits(value.message)) return;
          this.#send(id, { case: "progress", value }, value.message.length);
        },
        elicit: this.#questions && ((question, signal) => this.#elicit(id, question, signal)),
        succeed: (output) => this.#succeed(id, output),
        fail,
      });
    } catch (error) {
      fail(asBrokerError(error));
    }
  }

  async #elicit(callId: number, { name, requestJson }: Question, signal: AbortSignal): Promise<string> {
    if (this.#state !== "reading" || this.#deps.send.isBehind() || !this.#receiveLimit.fits(requestJson))
      return DECLINED;
    const id = ++this.#lastQuestionId;
    const value = { $typeName: "tenon.v1.Elicitation", id, name, requestJson } as const;
    return new Promise((resolve) => {
      this.#questions?.set(id, resolve);
      whenAborted(signal, () => this.#questions?.delete(id));
      this.#send(callId, { case: "elicitation", value }, requestJson.length);
    });
  }

  #succeed(id: number, value: Json): void {
    const refusal = this.#receiveLimit.fits(value)
      ? this.#deps.send.refusal(value.length)
      : this.#outputTooLarge();
    if (refusal) {
      this.#fail(id, refusal);
      return;
    }
    this.#answer(id, outputEvent(value), value.length);
  }

  /** A failure that is too large keeps its code and reason, and is shortened as a unary call's is. */
  #fail(id: number, error: TenonError): void {
    watcherOf(this.#context.link)?.failed("CallTool", error);
    const failure = toFailure(error);
    const bytes = toBinary(FailureSchema, failure).length;
    const fits = this.#receiveLimit.fits(bytes) && !this.#deps.send.refusal(bytes);
    const value = fits ? failure : toFailure(fromStatus(toStatus(error)));
    this.#answer(id, { case: "failure", value }, bytes);
  }

  #answer(id: number, body: CallEvent["body"], textLength: number): void {
    const length = this.#open.get(id)?.length ?? 0;
    this.#openLength -= length;
    this.#heldBytes -= length + CALL_OVERHEAD_BYTES;
    this.#context.memory.resize(this.#heldBytes);
    this.#open.delete(id);
    this.#send(id, body, textLength);
    if (this.#backlog.length > 0 || this.#state === "half-closed") this.#pumpSoon();
  }

  #send(id: number, body: CallEvent["body"], textLength: number): void {
    if (this.#state === "closed") return;
    const event: CallEvent = { $typeName: "tenon.v1.CallEvent", id, body };
    this.#events.push(event, this.#receiveLimit.batchedLength(textLength), this.#open.size === 0);
  }

  #write(events: CallEvent[]): void {
    const { send } = this.#deps;
    const caughtUp = send({ $typeName: "tenon.v1.PipelineResponse", events });
    if (send.isBehind()) void caughtUp.then(() => this.#pumpSoon());
  }

  #outputTooLarge(): TenonError {
    const limit = `${this.#receiveLimit.bytes} bytes in a message (max_receive_bytes)`;
    return tooLarge(`The output is too large for this client, which takes ${limit}`, { mayHaveRun: true });
  }
}

export function outputEvent(output: Json): CallEvent["body"] {
  return typeof output === "string"
    ? { case: "outputJson", value: output }
    : { case: "output", value: output.payload };
}

function inputLength(request: CallToolRequest | undefined): number {
  return (request?.inputJson.length ?? 0) + (request?.input ? lengthOfPayload(request.input) : 0);
}
