import { TrustService } from "#gen/trust";
import type { Trust } from "../../policy/trust/trust.js";
import { type Implementation, implement } from "../service.js";

export function trustService(trust: Trust): Implementation {
  return implement(TrustService, {
    setTrust: {
      needs: "trust.write",
      run: async (request, context) => ({ id: await trust.set(context, request) }),
    },
    getTrustHistory: { needs: "trust.read", run: (request, context) => trust.history(context, request) },
    getTrust: {
      needs: "trust.read",
      run: async (request, context) => ({ assessments: await trust.get(context, request) }),
    },
  });
}
