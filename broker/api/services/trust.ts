import { TrustService } from "#gen/trust";
import type { Trust } from "../../policy/trust/trust.js";
import { type Implementation, implement } from "../service.js";

export function trustService(trust: Trust): Implementation {
  return implement(TrustService, {
    setTrust: async (request, { caller }) => ({ id: await trust.set(caller, request) }),
    getTrustHistory: (request, { caller }) => trust.history(caller, request),
    getTrust: async (request, { caller }) => ({ assessments: await trust.get(caller, request) }),
  });
}
