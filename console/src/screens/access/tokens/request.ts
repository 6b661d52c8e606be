// A token's limits as a person chooses and reads them, and as the daemon takes and gives them.
import { create } from "@bufbuild/protobuf";
import { type CreateTokenRequest, CreateTokenRequestSchema, type Token } from "#gen/tokens";
import { CALL_PREFIX, CONFINED } from "../../../../../broker/base/names.js";

export interface TokenDraft {
  readonly name: string;
  /** It may call the tools that fit `patterns`, and do nothing else. */
  readonly isConfined: boolean;
  readonly permissions: string[];
  readonly patterns: string[];
  readonly stackIds: string[];
  /** 0 means that it never expires. */
  readonly lifetimeHours: number;
}

export function callsTools({ isConfined, permissions }: TokenDraft): boolean {
  return isConfined || permissions.includes("tools.call");
}

/** Undefined if nothing is chosen, which the daemon would take as a request for all its defaults. */
export function requestOf(draft: TokenDraft): CreateTokenRequest | undefined {
  const { name, isConfined, permissions, patterns, stackIds, lifetimeHours } = draft;
  if ((isConfined ? patterns : permissions).length === 0) return undefined;
  return create(CreateTokenRequestSchema, {
    name: name.trim(),
    stackIds,
    lifetime: lifetimeHours > 0 ? { seconds: BigInt(lifetimeHours * 3600) } : undefined,
    ...(isConfined ? { only: patterns } : { permissions, tools: callsTools(draft) ? patterns : [] }),
  });
}

export function describeRights({ permissions }: Pick<Token, "permissions">): string {
  const patterns = permissions
    .filter((name) => name.startsWith(CALL_PREFIX))
    .map((name) => name.slice(CALL_PREFIX.length));
  if (permissions.includes(CONFINED)) return `Only call ${patterns.join(", ")}`;
  const others = permissions.filter((name) => !name.startsWith(CALL_PREFIX));
  return [...others, ...(patterns.length > 0 ? [`tools.call (${patterns.join(", ")})`] : [])].join(", ");
}
