import { lookup } from "node:dns/promises";
import { isIP, type LookupFunction } from "node:net";
import { Code, TenonError } from "tenon-sdk";
import { Agent, buildConnector } from "undici";
import { ALLOW_KEY, forbiddenKind } from "./addresses.js";

/** Judges each address as it is dialled, so a name cannot pass a check and then resolve to another. */
export function guardedAgent(allowed: () => readonly string[]): Agent {
  const refusal = (host: string, address: string): TenonError | undefined => {
    const kind = forbiddenKind(address, allowed());
    if (!kind) return undefined;
    const target = host === address ? address : `${host} (${address})`;
    const message = `${target} is not a public address (${kind}). The operator can allow it in ${ALLOW_KEY}`;
    return new TenonError(Code.PermissionDenied, message);
  };

  const lookUpPermitted: LookupFunction = (host, options, answer) => {
    lookup(host, { ...options, all: true })
      .then((found) => {
        const refusals = found.map(({ address }) => refusal(host, address));
        if (refusals.every(Boolean)) throw refusals[0];
        return found.filter((_, index) => !refusals[index]);
      })
      .then(
        (permitted) => answer(null, permitted),
        (error) => answer(error, []),
      );
  };
  // With autoSelectFamily, Node always asks `lookup` for a list.
  const connect = buildConnector({ lookup: lookUpPermitted, autoSelectFamily: true, timeout: 0 });

  return new Agent({
    // The call's own timeout covers every stage.
    headersTimeout: 0,
    bodyTimeout: 0,
    connect(options, answer) {
      // Node looks nothing up for a host that is an address.
      const refused = isIP(options.hostname) ? refusal(options.hostname, options.hostname) : undefined;
      if (refused) answer(refused, null);
      else connect(options, answer);
    },
  });
}
