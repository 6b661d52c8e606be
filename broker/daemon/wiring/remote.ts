import { byClientToken } from "../../api/grpc/authentication.js";
import { listenOnTcp } from "../../api/grpc/tcp-listener.js";
import type { Plan } from "./plans.js";
import { clientServices, type Deps } from "./services.js";

export async function listenForClients(plan: Plan, deps: Deps): ReturnType<typeof listenOnTcp> {
  const listener = await listenOnTcp({
    ...deps,
    ...plan,
    services: clientServices(deps),
    authenticate: byClientToken(deps.clientTokens),
  });
  deps.defer(() => listener.close());
  deps.log.info({ address: listener.address, mutual: plan.tls?.clientCa !== undefined }, "listening");
  return listener;
}
