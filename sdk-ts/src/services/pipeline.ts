import type { StatusObject } from "@grpc/grpc-js";
import { Code, fromFailure, messageOf, TenonError } from "../errors.js";
import type {
  CallEvent,
  CallToolRequest,
  Elicitation,
  Payload,
  PipelineCall,
  PipelineResponse,
} from "../gen/tenon/v1/tools_pb.js";
import { PipelineRequestSchema, ToolService } from "../gen/tenon/v1/tools_pb.js";
import { lengthOfPayload } from "../payload.js";
import { Reason } from "../reasons.js";
import { Batcher } from "../wire/batcher.js";
import type { Channel, Stub } from "../wire/channel.js";
import { codecFor, writeEncoded } from "../wire/codec.js";
import { MAX_RECEIVE_BYTES, MAX_UINT32 } from "../wire/method.js";
import { OpenTable } from "../wire/open-table.js";
import { fromStatus, neverConnected } from "../wire/status.js";

export interface Progress {
  readonly done: number;
  readonly total?: number;
  readonly message: string;
}

export interface CallObserver {
  /** Cancels the call, and the handler that is running it. */
  signal?: AbortSignal;
  onProgress?: (progress: Progress) => void;
}

interface AnsweringObserver extends CallObserver {
  /** Gives the answer's JSON, and never rejects. */
  onElicitation?: ((elicitation: Elicitation) => Promise<string>) | undefined;
}

interface OpenCall extends Pick<AnsweringObserver, "onElicitation"> {
  /** Whether it has left this process's batch. */
  sent: boolean;
  readonly resolve: (output: string | Payload) => void;
  readonly reject: (error: TenonError) => void;
  readonly onProgress?: (progress: Progress) => void;
  release?: () => void;
}

/** An open stream keeps the process alive, so one with no calls is let go after this long. */
const IDLE_MS = 100;
/** The broker reports a missed deadline in more detail, so the client waits this much longer for it. */
const DEADLINE_GRACE_MS = 1000;
const MAX_TIMER_MS = 2 ** 31 - 1;
/** Up to here, a request fits the 4 MiB that every broker's transport takes. */
const MAX_SHARED_LENGTH = 1024 * 1024;

/** Calls are encoded here, since a busy stream would do that after their callers may have changed their bytes. */
const requests = codecFor(PipelineRequestSchema);

/** Tool calls over one stream, which is opened when a call needs it. Nothing is ever replayed. */
export class Pipeline {
  readonly #channel: Channel;
  readonly #tools: Stub<typeof ToolService>;
  #shared: PipelineStream | undefined;

  constructor(channel: Channel) {
    this.#channel = channel;
    this.#tools = channel.stub(ToolService);
  }

  call(request: CallToolRequest, observer: AnsweringObserver): Promise<string | Payload> {
    if (observer.signal?.aborted) throw abortError(observer.signal, false);
    // A message past the transport's limit ends its stream, so a large one gets a stream to itself.
    if (lengthOf(request) > MAX_SHARED_LENGTH)
      return this.#channel.withWideWindow((channel) =>
        new PipelineStream(channel.stub(ToolService)).call(request, observer),
      );
    if (!this.#shared?.takesCalls) this.#shared = new PipelineStream(this.#tools);
    return this.#shared.call(request, observer);
  }
}

class PipelineStream {
  readonly #stream: ReturnType<Stub<typeof ToolService>["pipeline"]>;
  readonly #batcher = new Batcher<PipelineCall>((calls) => this.#write(calls));
  readonly #open = new OpenTable<number, OpenCall>();
  readonly #idleTimer: NodeJS.Timeout;
  #lastId = 0;
  #answered = false;
  #ended = false;

  constructor(tools: Stub<typeof ToolService>) {
    this.#stream = tools.pipeline();
    this.#idleTimer = setTimeout(() => this.#endIfIdle(), IDLE_MS).unref();
    this.#stream.on("data", ({ events }: PipelineResponse) => {
      this.#answered = true;
      for (const event of events) this.#receive(event);
    });
    // The status says the same as the error, and also comes when the stream ends well.
    this.#stream.on("error", () => {});
    this.#stream.on("status", (status: StatusObject) => {
      this.#ended = true;
      // Answers that came with the status are delivered first.
      setImmediate(() => this.#failOpenCalls(status));
    });
  }

  get takesCalls(): boolean {
    return !this.#ended && this.#lastId < MAX_UINT32;
  }

  call(
    request: CallToolRequest,
    { signal, onProgress, onElicitation }: AnsweringObserver,
  ): Promise<string | Payload> {
    return new Promise((resolve, reject) => {
      const id = ++this.#lastId;
      const call: OpenCall = { sent: false, resolve, reject, onProgress, onElicitation, release: undefined };
      if (signal || request.timeoutMs !== undefined) call.release = this.#watch(id, call, request, signal);
      this.#open.set(id, call);
      this.#batcher.push(
        { $typeName: "tenon.v1.PipelineCall", id, request },
        lengthOf(request),
        this.#open.size === 1,
      );
    });
  }

  /** Fails the call at its deadline or on abort. Returns a function that removes the timer and listener. */
  #watch(id: number, call: OpenCall, { tool, timeoutMs }: CallToolRequest, signal?: AbortSignal): () => void {
    const abort = (): void => signal && this.#abandon(id, abortError(signal, call.sent));
    const expire = (): void => {
      const message = `The broker did not answer the call of ${tool} within ${timeoutMs} ms`;
      this.#abandon(id, new TenonError(Code.DeadlineExceeded, message, { mayHaveRun: true }));
    };
    const waitMs = (timeoutMs ?? Number.POSITIVE_INFINITY) + DEADLINE_GRACE_MS;
    const timer = waitMs <= MAX_TIMER_MS ? setTimeout(expire, waitMs) : undefined;
    signal?.addEventListener("abort", abort);
    return () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
    };
  }

  #write(batch: PipelineCall[]): void {
    if (this.#ended) return;
    const calls: PipelineCall[] = [];
    let answersElicitations = false;
    for (const message of batch) {
      const call = this.#open.get(message.id);
      if (!call) continue;
      call.sent = true;
      answersElicitations ||= call.onElicitation !== undefined;
      calls.push(message);
    }
    if (calls.length > 0)
      writeEncoded(
        this.#stream,
        requests.encode({ calls, maxReceiveBytes: MAX_RECEIVE_BYTES, answersElicitations }),
      );
  }

  #receive({ id, body }: CallEvent): void {
    if (body.case === "outputJson" || body.case === "output") this.#take(id)?.resolve(body.value);
    else if (body.case === "failure") this.#take(id)?.reject(fromFailure(body.value));
    else if (body.case === "progress") {
      const { done, total, message } = body.value;
      try {
        this.#open.get(id)?.onProgress?.({ done, total, message });
      } catch (cause) {
        const why = `onProgress threw: ${messageOf(cause)}`;
        this.#abandon(id, new TenonError(Code.Cancelled, why, { cause, mayHaveRun: true }));
      }
    } else if (body.case === "elicitation") void this.#answer(id, body.value);
  }

  async #answer(id: number, elicitation: Elicitation): Promise<void> {
    const resultJson = (await this.#open.get(id)?.onElicitation?.(elicitation)) ?? '{"action":"decline"}';
    if (!this.#ended) this.#stream.write({ answers: [{ elicitationId: elicitation.id, resultJson }] });
  }

  #abandon(id: number, error: TenonError): void {
    const call = this.#take(id);
    if (call?.sent && !this.#ended) this.#stream.write({ cancel: [id] });
    call?.reject(error);
  }

  #take(id: number): OpenCall | undefined {
    const call = this.#open.get(id);
    if (!call) return undefined;
    this.#open.delete(id);
    call.release?.();
    if (this.#open.size === 0) this.#idleTimer.refresh();
    return call;
  }

  #endIfIdle(): void {
    if (this.#open.size > 0 || this.#ended) return;
    this.#ended = true;
    this.#stream.cancel();
  }

  #failOpenCalls(status: StatusObject): void {
    const { code, message, reason } = lossOf(status);
    const turnedAway = code === Code.Unauthenticated || code === Code.PermissionDenied || isTooLarge(status);
    const refused = !this.#answered && (turnedAway || neverConnected(status));
    for (const id of this.#open.keys()) {
      const call = this.#take(id);
      call?.reject(new TenonError(code, message, { reason, mayHaveRun: call.sent && !refused }));
    }
    clearTimeout(this.#idleTimer);
  }
}

function isTooLarge({ code, details }: StatusObject): boolean {
  return Number(code) === Code.ResourceExhausted && details.includes("larger than max");
}

function lossOf(status: StatusObject): TenonError {
  if (status.code === 0) return new TenonError(Code.Unavailable, "The broker ended the stream");
  if (!isTooLarge(status)) return fromStatus(status);
  const message = `The input is past the broker's limits.max_payload_bytes: ${status.details}`;
  return new TenonError(Code.ResourceExhausted, message, { reason: Reason.PayloadTooLarge });
}

function abortError({ reason: cause }: AbortSignal, mayHaveRun: boolean): TenonError {
  const code =
    cause instanceof Error && cause.name === "TimeoutError" ? Code.DeadlineExceeded : Code.Cancelled;
  return new TenonError(code, messageOf(cause), { cause, mayHaveRun });
}

function lengthOf({
  tool,
  inputJson,
  input,
  stackId = "",
  thinkingMode = "",
  traceparent,
}: CallToolRequest): number {
  const inputLength = input ? lengthOfPayload(input) : inputJson.length;
  return tool.length + inputLength + stackId.length + thinkingMode.length + traceparent.length;
}
