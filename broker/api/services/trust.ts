import { TrustService } from "#gen/trust";
import type { SourceReview } from "../../knowledge/sources/review.js";
import type { Trust } from "../../policy/trust/trust.js";
import { entityWarnings } from "../../policy/trust/warnings.js";
import { type Implementation, implement } from "../service.js";

/** `knownPrincipals` gives the ids of those that there are, with the entity among them if it is one. */
export function trustService(
  trust: Trust,
  knownPrincipals: (entity: string) => Promise<string[]>,
  review: SourceReview,
): Implementation {
  return implement(TrustService, {
    setTrust: async (request, { caller }) => {
      const id = await trust.set(caller, request);
      // Who else uses the broker is not for a client or a plugin to learn.
      if (caller.principal.kind !== "operator") return { id };
      const warnings = await knownPrincipals(request.entity).then(
        (principals) => entityWarnings(request.entity, principals),
        // The assessment is stored, so a failure to advise on it must not fail the request.
        () => [],
      );
      return { id, warnings };
    },
    getTrustImpact: (request, { caller, signal }) => review.impact({ ...caller, signal }, request),
    listTrustSuggestions: async (request, { caller, signal }) => ({
      suggestions: await review.suggestions({ ...caller, signal }, request),
    }),
    listSources: async (request, { caller, signal }) =>
      review.sources({ ...caller, signal }, await knownPrincipals(""), request),
    getTrustHistory: (request, { caller }) => trust.history(caller, request),
    getTrust: async (request, { caller }) => ({ assessments: await trust.get(caller, request) }),
  });
}
