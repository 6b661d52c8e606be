import { toBinary } from "@bufbuild/protobuf";
import { type ListTokensRequest, type Token, TokenSchema, TokenService } from "#gen/tokens";
import type { ClientTokens } from "../access/client-tokens.js";
import { MAX_PAGE_BYTES, sizeOfPage } from "../memory/pages.js";
import type { Stacks } from "../memory/stacks.js";
import { type Implementation, implement } from "./service.js";

export function tokenService(tokens: ClientTokens, stacks: Stacks): Implementation {
  const needs = "operator";
  return implement(TokenService, {
    createToken: { needs, run: (request) => stacks.catchUp().then(() => tokens.create(request, stacks.ids)) },
    listTokens: { needs, run: (request) => pageOfTokens(tokens.list(), request) },
    revokeTokens: { needs, run: async ({ idOrName }) => ({ ids: await tokens.revoke(idOrName) }) },
  });
}

function pageOfTokens(
  sorted: readonly Token[],
  { pageSize, pageToken }: ListTokensRequest,
): { tokens: Token[]; nextPageToken: string } {
  const tokens: Token[] = [];
  let bytes = 0;
  for (const token of sorted.filter(({ id }) => id > pageToken)) {
    bytes += toBinary(TokenSchema, token).length;
    const last = tokens.at(-1);
    if (last && (tokens.length === sizeOfPage(pageSize) || bytes > MAX_PAGE_BYTES)) {
      return { tokens, nextPageToken: last.id };
    }
    tokens.push(token);
  }
  return { tokens, nextPageToken: "" };
}
