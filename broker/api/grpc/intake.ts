import { type Metadata, ServerInterceptingCall, type ServerInterceptor } from "@grpc/grpc-js";
import { PluginProtocol } from "#gen/plugin";
import { TenonError } from "#sdk/errors";
import { toStatus } from "#sdk/wire/status";
import type { Limits } from "../../base/config/limits.js";
import { asBrokerError } from "../../base/errors.js";
import type { MemoryBudget } from "../../base/memory-budget.js";
import type { Refusals } from "../../policy/audit/refusals.js";
import { refusedRpc } from "../audited.js";
import type { Turns } from "../turns.js";
import type { Authenticate, Identity } from "./authentication.js";
import { maxMessageBytes, type Received } from "./messages.js";
import { meterMessages } from "./metering.js";
import { type OpenRequest, OpenRequests } from "./open-requests.js";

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
export function intake(deps: IntakeDeps, turns: Turns): ServerInterceptor {
  const openRequests = new OpenRequests(deps);
  const maxBytes = maxMessageBytes(deps.limits);
  return ({ path, requestStream }, call) => {
    if (!path.startsWith("/tenon.")) return call as ServerInterceptingCall;
    let request: OpenRequest | undefined;
    let isOver = false;
    const open = (identity: Identity, metadata: Metadata): void => {
      const opened = openRequests.open(identity, path.startsWith(ATTACH_PREFIX));
      request = opened;
      Reflect.set(metadata, OPEN_REQUEST, opened);
      meterMessages(call, maxBytes, (bytes) => opened.reserve(bytes));
    };
    return new ServerInterceptingCall(call, {
      start: (listen) =>
        listen({
          async onReceiveMetadata(metadata, proceed) {
            try {
              const found = deps.authenticate(metadata);
              const identity = found instanceof Promise ? await found : found;
              if (isOver) return;
              open(identity, metadata);
              const turn = turns.wait(identity.principal.id);
              if (turn) await turn;
              if (isOver) return;
            } catch (error) {
              const name = path.slice(path.lastIndexOf("/") + 1);
              deps.refusals.notice(error, refusedRpc(name, undefined, undefined, call.getPeer()));
              call.sendStatus(toStatus(asBrokerError(error)));
              return;
            }
            proceed(metadata);
          },
          // The handler of a stream gets bare messages, and one that cannot be decoded ends the stream.
          onReceiveMessage(received: Received, pass) {
            if (!requestStream) pass(received);
            else if (received.message instanceof TenonError) call.sendStatus(toStatus(received.message));
            else pass(received.message);
          },
          // It comes at every end of an RPC, a good one too.
          onCancel() {
            isOver = true;
            request?.close();
          },
        }),
    });
  };
}
