import { randomBytes } from "node:crypto";
import type { Hello, PluginMessage, Registration } from "#gen/plugin";
import { fromFailure, TenonError } from "#sdk/errors";
import { OpenTable } from "#sdk/wire/open-table";
import { brokerError } from "../../base/errors.js";
import type { OpenCall } from "../../tools/open-call.js";
import { ReceiveLimit } from "../../tools/peer.js";
import { protocolViolation } from "../errors.js";
import { type Redact, screen } from "./redaction.js";
import { Outbox, type Outgoing, type Transport } from "./send-queue.js";

export type Request = NonNullable<Outgoing["body"]>;
export type Answer = PluginMessage["body"];
export type AnswerOf<Case> = Extract<Answer, { case: Case }>["value"];

interface LinkEvents {
  /** Masks the plugin's secrets. */
  readonly redact: Redact;
  hello(hello: Hello): void;
  /** In answer to Activate, or of the plugin's own accord. */
  registration(registration: Registration): void;
  /** The stream ended, or the plugin broke the protocol in the way described. */
  broken(violation?: string): void;
}

/** A request that has not had its last answer. */
interface Pending {
  readonly call?: OpenCall | undefined;
  /** Progress and command output. */
  update?(answer: Answer): void;
  settle(outcome: Answer | TenonError): void;
}

const MAX_ID = 0xffff_ffff;

/** The conversation with one plugin process: it numbers requests and matches answers to them. */
export class Link {
  /** As the plugin's Hello gave it. */
  receiveLimit = new ReceiveLimit();
  /** Told of each message that answers no open request, which is then dropped. */
  onStray: ((id: number, answer: Answer) => void) | undefined;
  readonly #events: LinkEvents;
  readonly #pending = new OpenTable<number, Pending>();
  readonly #outbox = new Outbox();
  /** Keeps one launch's call ids from meaning anything in another. */
  readonly #callPrefix = `${randomBytes(4).toString("hex")}-`;
  #greeted = false;
  #closed: TenonError | undefined;
  #lastId = 0;

  constructor(events: LinkEvents) {
    this.#events = events;
  }

  get isAttached(): boolean {
    return this.#outbox.transport !== undefined;
  }

  attach(transport: Transport): void {
    if (this.#outbox.transport) {
      throw brokerError("ALREADY_ATTACHED", "A token attaches once, and this one has");
    }
    this.#outbox.transport = transport;
  }

  detach(): void {
    this.#events.broken();
  }

  receive({ id, body }: PluginMessage): void {
    if (this.#closed) return;
    screen(body, this.#events.redact);
    if (body.case === "hello") this.#greet(body.value);
    else if (this.#greeted) this.#answer(id, body);
    else this.#events.broken(`sent ${describe(body)} before Hello`);
  }

  #greet(hello: Hello): void {
    if (this.#greeted) {
      this.#events.broken("sent Hello twice");
      return;
    }
    this.#greeted = true;
    this.receiveLimit = new ReceiveLimit(hello.maxReceiveBytes);
    this.#events.hello(hello);
  }

  #answer(id: number, answer: Answer): void {
    // An answer may come after the broker has stopped waiting for it.
    const pending = this.#pending.get(id);
    if (!pending && !(id === 0 && answer.case === "registration")) this.onStray?.(id, answer);
    // As the answer to a call it is only a wrong answer, and changes no tools.
    if (answer.case === "registration" && !pending?.call) this.#events.registration(answer.value);
    if (answer.case === "progress" || answer.case === "commandOutput") pending?.update?.(answer);
    else if (pending) {
      this.#forget(id);
      pending.settle(answer.case === "failure" ? fromFailure(answer.value) : answer);
    }
  }

  /** Gives the request's id. `build` gets the call id that stands for `pending.call`. */
  request(pending: Pending, textLength: number, build: (callId: string) => Request): number {
    do this.#lastId = (this.#lastId % MAX_ID) + 1;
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

  /** A request with one answer. Silence fails it with the reason NO_ANSWER. */
  ask<Case extends Answer["case"]>(
    body: Request,
    expected: Case,
    timeoutMs: number,
  ): Promise<AnswerOf<Case>> {
    return new Promise<AnswerOf<Case>>((resolve, reject) => {
      const timer = setTimeout(() => {
        this.#forget(id);
        reject(brokerError("NO_ANSWER", `no answer within ${timeoutMs} ms`));
      }, timeoutMs);
      const settle = (outcome: Answer | TenonError): void => {
        clearTimeout(timer);
        if (outcome instanceof TenonError) reject(outcome);
        else if (outcome.case === expected) resolve(outcome.value as never);
        else reject(wrongAnswer(outcome, expected));
      };
      // These are rare, so each travels alone and nobody has to measure it.
      const id = this.request({ settle }, Infinity, () => body);
    });
  }

  /** A message that has no answer. Of each kind, a plugin that is behind with its reading gets only the latest. */
  notify(body: Request): void {
    this.#send(describe(body), { id: 0, body }, Infinity);
  }

  /** Whether the plugin has been sent the request, and so owes an answer. If not, it is dropped. */
  cancel(id: number): boolean {
    if (this.#outbox.withdraw(id)) {
      this.#pending.delete(id);
      return false;
    }
    this.#send(cancelKey(id), { id: 0, body: { case: "cancel", value: { requestId: id } } }, 0);
    return true;
  }

  #send(key: number | string, message: Outgoing, textLength: number): void {
    if (this.#closed) return;
    this.#outbox.push(key, message, this.receiveLimit.batchedLength(textLength), this.#pending.size === 1);
  }

  #forget(id: number): void {
    this.#pending.delete(id);
    this.#outbox.withdraw(id);
    this.#outbox.withdraw(cancelKey(id));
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
    this.#outbox.end(status);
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

export const NO_ANSWER = "NO_ANSWER";

export function wrongAnswer(answer: Answer, expected: Answer["case"]): TenonError {
  return protocolViolation(
    `the plugin answered with ${describe(answer)} instead of ${describe({ case: expected })}`,
  );
}

/** The field's name in the proto. */
export function describe(body: { case: string | undefined }): string {
  return body.case?.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`) ?? "an empty message";
}
