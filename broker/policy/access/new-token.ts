import { hash, randomBytes } from "node:crypto";
import { durationMs } from "@bufbuild/protobuf/wkt";
import type { CreateTokenRequest } from "#gen/tokens";
import {
  APPROVE,
  CALL_PREFIX,
  CONFINED,
  DEFAULT_CLIENT_PERMISSIONS,
  isToolPattern,
} from "../../base/names.js";
import { didYouMean } from "../../base/nearest.js";
import { fieldChecker, NAME } from "../../base/schemas/fields.js";
import type { StoredToken } from "./token-table.js";

const MAX_LIFETIME_MS = 100 * 365.25 * 24 * 60 * 60 * 1000;
const MAX_LIST_LENGTH = 256;
const MAX_ITEM_LENGTH = 256;

const DESCRIPTIONS: Record<(typeof DEFAULT_CLIENT_PERMISSIONS)[number] | typeof APPROVE, string> = {
  "memory.read": "Read and search memories and documents, and load working memory",
  "memory.write": "Write, correct and forget memories, and emit events",
  "trust.read": "Read scores of trust, and their history",
  "trust.write": "Assess anything but plugins, clients and triggers",
  "graph.read": "Read and search the graph",
  "graph.write": "Add to the graph, and change or delete what it added",
  llm: "Use the chat and embedding models",
  import: "Import and list documents, and delete its own",
  operations: "Queue calls in the background, and follow them",
  "tools.call": "Call tools and run workflows",
  approve: "Read, approve and deny the calls that wait for approval",
};

/** What a token can be given. */
export const TOKEN_PERMISSIONS = Object.entries(DESCRIPTIONS).map(([name, description]) => ({
  name,
  description,
  isDefault: name !== APPROVE,
}));

const LIST = { maxItems: MAX_LIST_LENGTH, message: `may have at most ${MAX_LIST_LENGTH} items` };
const checkFields = fieldChecker<CreateTokenRequest>({
  name: NAME,
  permissions: LIST,
  tools: LIST,
  only: LIST,
  stackIds: LIST,
});

/** A value is 256 random bits, so a salt or a slow hash would add nothing. */
export function hashOfToken(value: string): string {
  return hash("sha256", value);
}

/** Makes the token that was asked for, or throws what is wrong with the request. */
export function newToken(
  request: CreateTokenRequest,
  existingStacks: ReadonlySet<string>,
): { stored: StoredToken; value: string } {
  const lifetimeMs = request.lifetime && durationMs(request.lifetime);
  check(request, lifetimeMs, existingStacks);
  const tag = randomBytes(4).toString("hex");
  const value = `tenon_${tag}_${randomBytes(32).toString("base64url")}`;
  const createdAt = Date.now();
  const stored = {
    id: `${request.name}.${tag}`,
    name: request.name,
    hash: hashOfToken(value),
    permissions: [...new Set(permissionsOf(request))],
    stackIds: [...new Set(request.stackIds)],
    createdAt,
    expiresAt: createdAt + (lifetimeMs ?? Infinity),
  };
  return { stored, value };
}

function permissionsOf({ permissions, tools, only }: CreateTokenRequest): readonly string[] {
  if (only.length > 0) return [CONFINED, ...only.map((pattern) => CALL_PREFIX + pattern)];
  const named: readonly string[] = permissions.length > 0 ? permissions : DEFAULT_CLIENT_PERMISSIONS;
  if (tools.length === 0) return named;
  return [...named.filter((name) => name !== "tools.call"), ...tools.map((pattern) => CALL_PREFIX + pattern)];
}

/** The messages of these problems quote the item, or suggest another, which a schema cannot do. */
function check(
  request: CreateTokenRequest,
  lifetimeMs: number | undefined,
  stacks: ReadonlySet<string>,
): void {
  const each = (field: string, items: string[], faultOf: (item: string) => string | undefined) =>
    Object.fromEntries(
      items
        .slice(0, MAX_LIST_LENGTH)
        .map((item, index) => [
          `${field}/${index}`,
          item.length > MAX_ITEM_LENGTH ? `is over ${MAX_ITEM_LENGTH} characters` : faultOf(item),
        ]),
    );
  const badLifetime = lifetimeMs !== undefined && !(lifetimeMs >= 1 && lifetimeMs <= MAX_LIFETIME_MS);
  const { only, tools, permissions } = request;
  const excludesAll = (patterns: string[]): string | false =>
    patterns.length > 0 &&
    patterns.every((pattern) => pattern.startsWith("!")) &&
    "only excludes; begin with *, as in *,!*.delete_*";
  checkFields(request, {
    only:
      only.length > 0 && tools.length + permissions.length > 0
        ? "cannot be given with permissions or tools"
        : excludesAll(only),
    tools: excludesAll(tools),
    ...each("only", only, patternFault),
    ...each("permissions", request.permissions, permissionFault),
    ...each("tools", request.tools, patternFault),
    ...each("stack_ids", request.stackIds, (id) =>
      stacks.has(id) ? undefined : `"${id}" is not a stack${didYouMean(id, stacks)}`,
    ),
    lifetime: badLifetime && "must be from 1 ms to 100 years",
  });
}

function permissionFault(text: string): string | undefined {
  if (text.startsWith(CALL_PREFIX)) return patternFault(text.slice(CALL_PREFIX.length));
  if (text === APPROVE || DEFAULT_CLIENT_PERMISSIONS.some((name) => name === text)) return undefined;
  return `"${text}" is not a client's permission; there are ${DEFAULT_CLIENT_PERMISSIONS.join(", ")}, ${APPROVE}`;
}

function patternFault(pattern: string): string | undefined {
  if (isToolPattern(pattern)) return undefined;
  return `"${pattern}" is not a pattern of tool ids, such as wallet.* or wallet.balance`;
}
