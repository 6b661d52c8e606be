import { ServerInterceptingCall, type ServerInterceptor } from "@grpc/grpc-js";
import { toStatus } from "#sdk/wire/status";
import { asBrokerError, brokerError } from "../../base/errors.js";
import { type Caller, newCaller } from "../../policy/access/caller.js";
import { refusedRpc } from "../audited.js";
import type { RpcDeps } from "../rpc.js";
import { header } from "./authentication.js";
import type { Connections } from "./connections.js";
import type { IntakeDeps } from "./intake.js";
import { limitRequests } from "./raw-call.js";

const HEALTH_PREFIX = "/grpc.health.v1.Health/";
const REFLECTION_PREFIX = "/grpc.reflection.";
/** A health request holds only a service's name. */
const MAX_HEALTH_REQUEST_BYTES = 1024;
const MAX_OPEN_HEALTH_CHECKS = 256;

/**
 * On TCP, reflection needs a token too, and a good token keeps its connection open. Health needs no token,
 * and so is held to few and small requests.
 */
export function gatekeeper(
  { authenticate, admission, refusals }: RpcDeps & IntakeDeps,
  connections: Connections,
): ServerInterceptor {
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
      limitRequests(call, MAX_HEALTH_REQUEST_BYTES);
    };
    return new ServerInterceptingCall(call, {
      start: (next) =>
        next({
          async onReceiveMetadata(metadata, proceed) {
            let caller: Caller | undefined;
            try {
              if (path.startsWith(HEALTH_PREFIX) && header(metadata, "authorization") === undefined)
                admitCheck();
              else {
                const identity = authenticate(metadata);
                const { principal, revoked } = identity instanceof Promise ? await identity : identity;
                if (isOver) return;
                if (revoked) connections.authenticated(call.getConnectionInfo(), revoked);
                caller = newCaller(principal);
                // Reflection has no endpoint that would admit it.
                if (path.startsWith(REFLECTION_PREFIX))
                  admission.admit({ caller, needs: "anyone", rate: "free" });
              }
            } catch (error) {
              const action = path.slice(path.lastIndexOf("/") + 1);
              refusals.notice(error, refusedRpc(action, undefined, caller, call.getPeer()));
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
