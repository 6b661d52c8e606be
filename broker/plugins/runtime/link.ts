import { randomBytes } from "node:crypto";
import type { MessageInitShape } from "@bufbuild/protobuf";
import type { BrokerMessageSchema, Hello, PluginMessage, Registration } from "#gen/plugin";
import { fromFailure, TenonError } from "#sdk/errors";
import { Batcher } from "#sdk/wire/batcher";
import { OpenTable } from "#sdk/wire/open-table";
import { brokerError } from "../../base/errors.js";
import { MAX_EXAMPLES } from "../../tools/examples.js";
import type { OpenCall } from "../../tools/open-call.js";
import { ReceiveLimit } from "../../tools/receive-limit.js";
import { Pacer } from "../process/pacer.js";
import { type Redact, redactMessage } from "./redaction.js";
import { startTimer } from "./timers.js";

type Outgoing = MessageInitShape<typeof BrokerMessageSchema>;
export type Request = NonNullable<Outgoing["body"]>;
export type Answer = PluginMessage["body"];
export type AnswerOf<Case> = Extract<Answer, { case: Case }>["value"];

interface Transport {
  /** Returns a promise if the plugin is now behind with its reading. It settles when the plugin has caught up. */
  send(messages: Outgoing[]): Promise<void> | undefined;
  end(error?: TenonError): void;
}

interface LinkEvents {
  readonly redact: Redact;
  hello(hello: Hello): void;
  /** A plugin sends one in answer to Activate, and may send more at any time. */
  registration(registration: Registration): void;
  /** The stream ended, or the plugin broke the protocol in the way described. */
  broken(violation?: string): void;
}

/** A request that has not had its last answer. */
interface Pending {
  readonly call?: OpenCall | undefined;
  /** Receives progress and command output. */
  update?(answer: Answer): void;
  settle(outcome: Answer | TenonError): void;
}

const MAX_ID = 0xffff_ffff;
const MESSAGES_AT_A_TIME = 1024;
export const MAX_TOOLS = 10_000;
export const MAX_COMMANDS = 1000;

/** The broker's end of one process's Attach stream. It numbers requests, and matches answers to them. */
export class Link {
  /** The largest message that the plugin accepts, from its Hello. */
  receiveLimit = new ReceiveLimit();
  /** Called for each message that answers no open request. The message is then dropped. */
  onStray: ((id: number, answer: Answer) => void) | undefined;
  readonly #events: LinkEvents;
  readonly #pending = new OpenTable<number, Pending>();
  readonly #batcher = new Batcher<Outgoing>((messages) => this.#write(messages));
  /** Under backpressure, messages wait here, where a cancel can remove one and a newer one can replace it. */
  readonly #unsent = new Map<number | string, { message: Outgoing; textLength: number }>();
  /** Keeps one launch's call ids from meaning anything in another. */
  readonly #callPrefix = `${randomBytes(4).toString("hex")}-`;
  #transport: Transport | undefined;
  #hasBackpressure = false;
  #saidHello = false;
  #closed: TenonError | undefined;
  #lastId = 0;

  constructor(events: LinkEvents) {
    this.#events = events;
  }

  get isAttached(): boolean {
    return this.#transport !== undefined;
  }

  attach(transport: Transport): void {
    if (this.#transport)
      throw brokerError("ALREADY_ATTACHED", "This launch token has already opened its stream");
    this.#transport = transport;
  }

  detach(): void {
    this.#events.broken();
  }

  /** Returns a promise for a batch so large that it is taken in turns. Nothing more may be given until that settles. */
  receive(messages: readonly PluginMessage[]): Promise<void> | undefined {
    if (messages.length > MESSAGES_AT_A_TIME) return this.#receiveInTurns(messages);
    for (const message of messages) this.#receive(message);
    return undefined;
  }

  async #receiveInTurns(messages: readonly PluginMessage[]): Promise<void> {
    const pacer = new Pacer();
    for (let start = 0; start < messages.length && !this.#closed; start += MESSAGES_AT_A_TIME) {
      const startedAt = performance.now();
      this.receive(messages.slice(start, start + MESSAGES_AT_A_TIME));
      await pacer.rest(startedAt);
    }
  }

  #receive({ id, body }: PluginMessage): void {
    if (this.#closed) return;
    if (body.case === "registration") {
      // The excess is cut before it costs anything. One of it is kept, by which it is noticed and warned of.
      body.value.tools.splice(MAX_TOOLS + 1);
      body.value.commands.splice(MAX_COMMANDS + 1);
      for (const tool of body.value.tools) tool.examplesJson.splice(MAX_EXAMPLES + 1);
    }
    redactMessage(body, this.#events.redact);
    if (body.case === "hello") this.#onHello(body.value);
    else if (this.#saidHello) this.#onAnswer(id, body);
    else this.#events.broken(`sent ${describe(body)} before Hello`);
  }

  #onHello(hello: Hello): void {
    if (this.#saidHello) {
      this.#events.broken("sent Hello twice");
      return;
    }
    this.#saidHello = true;
    this.receiveLimit = new ReceiveLimit(hello.maxReceiveBytes);
    this.#events.hello(hello);
  }

  #onAnswer(id: number, answer: Answer): void {
    // An answer may come after the broker has stopped waiting for it.
    const pending = this.#pending.get(id);
    if (!pending && !(id === 0 && answer.case === "registration")) this.onStray?.(id, answer);
    // A registration that answers a call is only a wrong answer, and changes no tools.
    if (answer.case === "registration" && !pending?.call) this.#events.registration(answer.value);
    if (answer.case === "progress" || answer.case === "commandOutput") pending?.update?.(answer);
    else if (pending) {
      this.#forget(id);
      pending.settle(answer.case === "failure" ? fromFailure(answer.value) : answer);
    }
  }

  /** Sends a request and returns its id. `build` gets the call id by which the plugin refers to `pending.call`. */
  request(pending: Pending, textLength: number, build: (callId: string) => Request): number {
    do this.#lastId = this.#lastId === MAX_ID ? 1 : this.#lastId + 1;
    while (this.#pending.has(this.#lastId));
    const id = this.#lastId;
    const closed = this.#closed;
    if (closed) queueMicrotask(() => pending.settle(closed));
    else {
      this.#pending.set(id, pending);
      this.#send(id, { id, body: build(this.#callPrefix + id) }, textLength);
    }
    return id;
  }

  /** Sends a request that has a single answer, and fails with NO_ANSWER if that does not come in time. */
  ask<Case extends Answer["case"]>(
    body: Request,
    expected: Case,
    timeoutMs: number,
    suspension?: AbortSignal,
  ): Promise<AnswerOf<Case>> {
    return new Promise<AnswerOf<Case>>((resolve, reject) => {
      const clearTimer = startTimer(timeoutMs, suspension, () => {
        this.#forget(id);
        reject(brokerError("NO_ANSWER", `no answer within ${timeoutMs} ms`));
      });
      const settle = (outcome: Answer | TenonError): void => {
        clearTimer();
        if (outcome instanceof TenonError) reject(outcome);
        else if (outcome.case === expected) resolve(outcome.value as never);
        else reject(wrongAnswer(outcome, expected));
      };
      // A length of Infinity sends it in a batch of its own, which saves measuring these rare requests.
      const id = this.request({ settle }, Infinity, () => body);
    });
  }

  /** Sends a message that has no answer. A plugin that is behind with its reading gets only the latest of each kind. */
  notify(body: Request): void {
    this.#send(describe(body), { id: 0, body }, Infinity);
  }

  /** Returns true if the plugin was sent the request, and so still owes an answer. An unsent one is dropped. */
  cancel(id: number): boolean {
    if (this.#unsent.delete(id)) {
      this.#pending.delete(id);
      return false;
    }
    this.#send(cancelKey(id), { id: 0, body: { case: "cancel", value: { requestId: id } } }, 0);
    return true;
  }

  #send(key: number | string, message: Outgoing, textLength: number): void {
    if (this.#closed) return;
    const batchedLength = this.receiveLimit.batchedLength(textLength);
    if (this.#hasBackpressure) this.#unsent.set(key, { message, textLength: batchedLength });
    else this.#batcher.push(message, batchedLength, this.#pending.size === 1);
  }

  #write(messages: Outgoing[]): void {
    const caughtUp = this.#transport?.send(messages);
    if (!caughtUp || this.#hasBackpressure) return;
    this.#hasBackpressure = true;
    void caughtUp.then(() => {
      this.#hasBackpressure = false;
      for (const [key, { message, textLength }] of this.#unsent) {
        if (this.#hasBackpressure) return;
        this.#unsent.delete(key);
        this.#batcher.push(message, textLength);
      }
    });
  }

  #forget(id: number): void {
    this.#pending.delete(id);
    if (this.#unsent.size === 0) return;
    this.#unsent.delete(id);
    this.#unsent.delete(cancelKey(id));
  }

  /** The open call that the plugin means by a call id. */
  callFor(callId: string): OpenCall | undefined {
    if (!callId.startsWith(this.#callPrefix)) return undefined;
    const call = this.#pending.get(Number(callId.slice(this.#callPrefix.length)))?.call;
    return call?.isOpen ? call : undefined;
  }

  /** The calls that the plugin has been sent, and whose callers still wait. */
  openCalls(): OpenCall[] {
    return this.#pending.values().flatMap(({ call }) => (call?.isOpen ? [call] : []));
  }

  /** Fails all that is pending with `error`, and ends the stream, with `status` if it was the plugin's fault. */
  close(error: TenonError, status?: TenonError): void {
    if (this.#closed) return;
    this.#closed = error;
    this.#unsent.clear();
    this.#batcher.flush();
    this.#transport?.end(status);
    const pending = this.#pending.values();
    this.#pending.clear();
    for (const request of pending) request.settle(error);
  }

  /** Tells the link's own end apart from a failure that the plugin sent. */
  closedWith(error: unknown): boolean {
    return error === this.#closed;
  }
}

function cancelKey(id: number): number {
  return -id;
}

export function wrongAnswer(answer: Answer, expected: Answer["case"]): TenonError {
  return brokerError(
    "PROTOCOL_VIOLATION",
    `the plugin answered with ${describe(answer)} instead of ${describe({ case: expected })}`,
  );
}

/** Names a message as the proto does, such as "result_json". */
export function describe(body: { case: string | undefined }): string {
  return body.case?.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`) ?? "an empty message";
}
