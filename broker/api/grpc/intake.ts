import {
  type Metadata,
  ServerInterceptingCall,
  type ServerInterceptor,
  type ServerMethodDefinition,
} from "@grpc/grpc-js";
import { PluginProtocol } from "#gen/plugin";
import { TenonError } from "#sdk/errors";
import { toStatus } from "#sdk/wire/status";
import type { Limits } from "../../base/config/limits.js";
import { asBrokerError } from "../../base/errors.js";
import type { MemoryBudget } from "../../base/memory-budget.js";
import type { Refusals } from "../../policy/audit/refusals.js";
import { refusedRpc } from "../audited.js";
import { maxMessageBytes, type OpenRequest, OpenRequests } from "../open-requests.js";
import type { Received } from "../rpc.js";
import type { Turns } from "../turns.js";
import type { Authenticate } from "./authentication.js";
import { meterMessages } from "./metering.js";
import type { ReceiveWindows } from "./receive-windows.js";

export interface IntakeDeps {
  readonly authenticate: Authenticate;
  readonly limits: Limits;
  readonly budget: MemoryBudget;
  readonly refusals: Refusals;
}

const ATTACH_PREFIX = `/${PluginProtocol.typeName}/`;
/** The metadata is the one object that grpc-js hands from an interceptor to the handler. */
const OPEN_REQUEST = Symbol("open request");

export function openRequestOf(metadata: Metadata): OpenRequest {
  return Reflect.get(metadata, OPEN_REQUEST);
}

/**
 * Takes in each of Tenon's own RPCs. On its headers alone it learns who calls, and counts the RPC as theirs.
 * Each message then waits for room in memory before it is read.
 */
export function intake(
  deps: IntakeDeps,
  turns: Turns,
  windows: ReceiveWindows | undefined,
): ServerInterceptor {
  const openRequests = new OpenRequests(deps);
  const shared = { ...deps, turns, windows, openRequests, maxBytes: maxMessageBytes(deps.limits) };
  return (method, call) =>
    method.path.startsWith("/tenon.")
      ? new TakenCall(method, call, shared)
      : (call as ServerInterceptingCall);
}

interface Shared extends IntakeDeps {
  readonly turns: Turns;
  readonly windows: ReceiveWindows | undefined;
  readonly openRequests: OpenRequests;
  readonly maxBytes: number;
}

type Call = Parameters<ServerInterceptor>[1];
type Listener = Parameters<Call["start"]>[0];

/**
 * It overrides methods where grpc-js would have a responder and a listener, whose layers of callbacks slow each
 * message. Those queue what comes during the metadata's wait, but nothing is read before the handler asks.
 */
class TakenCall extends ServerInterceptingCall implements Listener {
  readonly #method: ServerMethodDefinition<unknown, unknown>;
  readonly #call: Call;
  readonly #shared: Shared;
  #handler: Listener | undefined;
  #request: OpenRequest | undefined;
  #isOver = false;

  constructor(method: ServerMethodDefinition<unknown, unknown>, call: Call, shared: Shared) {
    super(call);
    this.#method = method;
    this.#call = call;
    this.#shared = shared;
  }

  override start(handler: Listener): void {
    this.#handler = handler;
    this.#call.start(this);
  }

  override sendMessage(message: unknown, onSent: () => void): void {
    this.#call.sendMessage(message, onSent);
  }

  override sendMetadata(metadata: Metadata): void {
    this.#call.sendMetadata(metadata);
  }

  override sendStatus(status: Parameters<Call["sendStatus"]>[0]): void {
    this.#call.sendStatus(status);
  }

  async onReceiveMetadata(metadata: Metadata): Promise<void> {
    const { authenticate, openRequests, turns, windows, refusals, maxBytes } = this.#shared;
    const { path } = this.#method;
    try {
      const found = authenticate(metadata);
      const identity = found instanceof Promise ? await found : found;
      if (this.#isOver) return;
      const request = openRequests.open(identity, path.startsWith(ATTACH_PREFIX));
      this.#request = request;
      Reflect.set(metadata, OPEN_REQUEST, request);
      meterMessages(this.#call, maxBytes, (bytes) => {
        windows?.expect(this.#call, bytes);
        return request.reserve(bytes);
      });
      const turn = turns.wait(identity.principal.id);
      if (turn) await turn;
    } catch (error) {
      const name = path.slice(path.lastIndexOf("/") + 1);
      refusals.notice(error, refusedRpc(name, undefined, undefined, this.getPeer()));
      this.sendStatus(toStatus(asBrokerError(error)));
      return;
    }
    if (!this.#isOver) this.#handler?.onReceiveMetadata(metadata);
  }

  /** The handler of a stream gets bare messages, and one that cannot be decoded ends the stream. */
  onReceiveMessage(received: Received): void {
    if (!this.#method.requestStream) this.#handler?.onReceiveMessage(received);
    else if (received.message instanceof TenonError) this.sendStatus(toStatus(received.message));
    else this.#handler?.onReceiveMessage(received.message);
  }

  onReceiveHalfClose(): void {
    this.#handler?.onReceiveHalfClose();
  }

  /** It comes at every end of an RPC, a good one too. */
  onCancel(): void {
    this.#isOver = true;
    this.#request?.close();
    this.#handler?.onCancel();
  }
}
