import { toBinary } from "@bufbuild/protobuf";
import { type ListTokensRequest, type Token, TokenSchema, TokenService } from "#gen/tokens";
import { sizeOfPage, takePage } from "../../base/paging.js";
import type { ClientTokens } from "../../policy/access/client-tokens.js";
import { TOKEN_PERMISSIONS } from "../../policy/access/new-token.js";
import type { Stacks } from "../../policy/stacks/stacks.js";
import { type Implementation, implement } from "../service.js";

export function tokenService(tokens: ClientTokens, stacks: Stacks): Implementation {
  return implement(TokenService, {
    createToken: (request) => stacks.catchUp().then(() => tokens.create(request, stacks.ids)),
    listTokens: (request) => pageOfTokens(tokens.list(), request),
    revokeTokens: async ({ idOrName }) => ({ ids: await tokens.revoke(idOrName) }),
    listPermissions: () => ({ permissions: TOKEN_PERMISSIONS }),
  });
}

function pageOfTokens(
  sorted: readonly Token[],
  { pageSize, pageToken }: ListTokensRequest,
): { tokens: Token[]; nextPageToken: string } {
  const rest = sorted.filter(({ id }) => id > pageToken);
  const { page, continueAfter } = takePage(
    rest,
    sizeOfPage(pageSize),
    (token) => toBinary(TokenSchema, token).length,
  );
  return { tokens: page, nextPageToken: continueAfter?.id ?? "" };
}
