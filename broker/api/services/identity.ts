import { IdentityService } from "#gen/identity";
import { rpcsFor } from "../../policy/rpc-policies.js";
import { type Implementation, implement } from "../service.js";

export function identityService(): Implementation {
  return implement(IdentityService, {
    getIdentity: (_, { caller }) => {
      const { id, token, permissions, session } = caller.principal;
      return {
        principal: id,
        tokenId: token?.id,
        permissions: [...permissions.list],
        stackIds: [...(caller.stackIds ?? [])],
        rpcs: rpcsFor(caller).map(({ parent, name }) => `${parent.typeName}/${name}`),
        consoleSessionId: session?.id,
      };
    },
  });
}
