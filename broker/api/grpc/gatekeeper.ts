import { ServerInterceptingCall, type ServerInterceptor } from "@grpc/grpc-js";
import { toStatus } from "#sdk/wire/status";
import { asBrokerError, brokerError } from "../../base/errors.js";
import type { Refusals } from "../../tools/refusals.js";
import { attemptOf } from "./audited.js";
import { type Authenticate, header } from "./authentication.js";
import type { Peers } from "./peers.js";

const HEALTH_PREFIX = "/grpc.health.v1.Health/";
/** A health request holds only a service's name. */
const MAX_HEALTH_REQUEST_BYTES = 1024;
const MAX_OPEN_HEALTH_CHECKS = 256;

/**
 * Refuses an RPC without a good token on its headers alone, where a unary handler would first be given
 * the whole request. Health needs no token, and so is held to few and small requests.
 */
export function gatekeeper(authenticate: Authenticate, peers: Peers, refusals: Refusals): ServerInterceptor {
  let openChecks = 0;
  return ({ path }, call) => {
    let isOpenCheck = false;
    let isOver = false;
    const admitCheck = (): void => {
      if (openChecks >= MAX_OPEN_HEALTH_CHECKS) {
        const message = `At most ${MAX_OPEN_HEALTH_CHECKS} health checks without a token may be open`;
        throw brokerError("TOO_MANY_HEALTH_CHECKS", message);
      }
      openChecks++;
      isOpenCheck = true;
      limitRequest(call, MAX_HEALTH_REQUEST_BYTES);
    };
    return new ServerInterceptingCall(call, {
      start: (next) =>
        next({
          async onReceiveMetadata(metadata, proceed) {
            try {
              if (path.startsWith(HEALTH_PREFIX) && header(metadata, "authorization") === undefined)
                admitCheck();
              else {
                const identity = authenticate(metadata);
                const { revoked } = identity instanceof Promise ? await identity : identity;
                if (isOver) return;
                if (revoked) peers.vouchFor(call.getConnectionInfo(), revoked);
              }
            } catch (error) {
              const action = path.slice(path.lastIndexOf("/") + 1);
              refusals.notice(error, attemptOf(action, undefined, undefined, call.getPeer()));
              call.sendStatus(toStatus(asBrokerError(error)));
              return;
            }
            proceed(metadata);
          },
          // It comes at every end of an RPC, a good one too.
          onCancel() {
            isOver = true;
            if (isOpenCheck) openChecks--;
            isOpenCheck = false;
          },
        }),
    });
  };
}

/** grpc-js has one limit for a whole server, so this sets its private fields. A test holds it to them. */
function limitRequest(call: object, bytes: number): void {
  Object.assign(call, { maxReceiveMessageSize: bytes });
  Object.assign(Reflect.get(call, "decoder"), { maxReadMessageLength: bytes });
}
