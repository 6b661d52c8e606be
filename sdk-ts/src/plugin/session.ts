import { setTimeout } from "node:timers/promises";
import type { StatusObject } from "@grpc/grpc-js";
import { Code, TenonError, toFailure } from "../errors.js";
import { type BrokerBatch, type BrokerMessage, PluginProtocol } from "../gen/tenon/v1/plugin_pb.js";
import type { Connection } from "../services/connection.js";
import { MAX_RECEIVE_BYTES } from "../wire/method.js";
import { OpenTable } from "../wire/open-table.js";
import { ActivePlugin, UNIMPLEMENTED } from "./active-plugin.js";
import type { PluginDefinition } from "./definition.js";
import { createLogger } from "./log.js";
import { OpenRequest } from "./request.js";
import { MAX_VIOLATIONS } from "./schema.js";
import { type Body, Sender } from "./sender.js";

const PROTOCOL_VERSION = 1;
/** How long cancelled handlers get to end before the plugin is deactivated under them. */
const UNWIND_MS = 1000;
const MAX_FAILURE_TEXT_LENGTH = 16 * 1024;
const MAX_DETAILS_LENGTH = 512 * 1024;

/** One Attach stream: says Hello, then answers every request exactly once. */
export class Session {
  /** Resolves when the stream ends, and never rejects. */
  readonly ended: Promise<StatusObject>;
  readonly #plugin: PluginDefinition;
  readonly #connection: Connection;
  readonly #sender: Sender;
  readonly #open = new OpenTable<number, OpenRequest>();
  #active: ActivePlugin | undefined;
  /** Set once the session is stopping. */
  #onIdle: (() => void) | undefined;

  constructor(plugin: PluginDefinition, connection: Connection) {
    const stream = connection.channel.stub(PluginProtocol).attach();
    this.#plugin = plugin;
    this.#connection = connection;
    this.#sender = new Sender(stream, () => this.#open.size);
    this.ended = new Promise((resolve) => stream.on("status", resolve));
    // The stream's status reports the same error.
    stream.on("error", () => {});
    stream.on("data", ({ messages }: BrokerBatch) => {
      for (const message of messages) this.#receive(message);
    });
    const { name, version, description, capabilities = [] } = plugin;
    const identity = { name, version, description, capabilities: [...capabilities] };
    const wire = {
      protocolVersion: PROTOCOL_VERSION,
      maxReceiveBytes: MAX_RECEIVE_BYTES,
      acceptsBinary: true,
    };
    this.#sender.send(0, { case: "hello", value: { ...identity, ...wire } });
  }

  /** Cancels what is open, then deactivates the plugin unless the broker already has. */
  async stop(): Promise<void> {
    const idle = new Promise<void>((resolve) => {
      this.#onIdle = resolve;
    });
    for (const request of this.#open.values()) request.cancel(stopping());
    if (this.#open.size > 0) await Promise.race([idle, setTimeout(UNWIND_MS)]);
    await this.#active?.deactivate();
  }

  #receive({ id, body }: BrokerMessage): void {
    if (body.case === "cancel") {
      const request = this.#open.get(body.value.requestId);
      request?.cancel(new TenonError(Code.Cancelled, "The call was cancelled or ran out of time"));
    } else if (body.case === "contextChanged") {
      this.#active?.changeContext(body.value).catch((error) => createLogger("onContextChange").error(error));
    } else if (id !== 0) void this.#answer(id, body);
  }

  async #answer(id: number, body: BrokerMessage["body"]): Promise<void> {
    const request = new OpenRequest(id, this.#sender);
    this.#open.set(id, request);
    try {
      const answer = await this.#handle(body, request);
      if (answer) request.answer(answer);
    } catch (thrown) {
      const subject = body.case === "execute" || body.case === "runCommand" ? body.value.name : body.case;
      if (!request.cancellation) createLogger(subject).error(thrown);
      request.answer(failureOf(request.cancellation ?? thrown));
    }
    this.#open.delete(id);
    if (this.#open.size === 0) this.#onIdle?.();
  }

  #handle(body: BrokerMessage["body"], request: OpenRequest): Body | Promise<Body | undefined> {
    if (this.#onIdle && body.case !== "deactivate") return failureOf(stopping());
    if (body.case === "activate" && body.value.context && !this.#active) {
      this.#active = new ActivePlugin(this.#plugin, this.#connection, this.#sender, body.value.context);
      return this.#active.activate(request);
    }
    const active = this.#active;
    if (!active) throw new TenonError(Code.FailedPrecondition, "The plugin has not been activated");
    switch (body.case) {
      case "execute":
        return active.execute(body.value, request);
      case "runCommand":
        return active.runCommand(body.value, request);
      case "healthCheck":
        return active.checkHealth();
      case "onStatus":
        return active.onStatus(body.value);
      case "onLoad":
        return active.onLoad(body.value, request);
      case "deactivate":
        return active.deactivate();
      default:
        return UNIMPLEMENTED;
    }
  }
}

function stopping(): TenonError {
  return new TenonError(Code.Unavailable, "The plugin is stopping");
}

/** Bounded and well typed whatever was thrown, since a message that cannot be sent would end the stream. */
function failureOf(thrown: unknown): Body {
  const { code, message, violations, detailsJson } = TenonError.from(thrown);
  const cut = (text: string): string => String(text).slice(0, MAX_FAILURE_TEXT_LENGTH);
  const error = new TenonError(typeof code === "number" && code in Code ? code : Code.Unknown, cut(message), {
    violations: violations.slice(0, MAX_VIOLATIONS).map((each) => ({
      path: cut(each.path),
      message: cut(each.message),
    })),
    detailsJson: detailsJson.length <= MAX_DETAILS_LENGTH ? detailsJson : "",
  });
  return { case: "failure", value: toFailure(error) };
}
