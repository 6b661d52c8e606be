// Each write names the data that it depends on or changes. On PostgreSQL two writes take turns only if they share
// a scope, so a write that touches a stack's data without naming the stack would race with that stack's others.

/** All that has no other scope, such as tokens, operations, workflows and the history. It is the default. */
export const COMMON = "common";
/** The trust in principals, which holds across stacks. */
export const PRINCIPALS = "principals";
/** The vectors of every stack's search documents. */
export const VECTORS = "vectors";

/** Its memories, assessments, graph, documents and search documents. */
export function stackScope(stack: string): string {
  return `stack ${stack}`;
}

/** For a write that has no owner but the broker. */
export function inStack(stack: string): { readonly scopes: readonly string[] } {
  return { scopes: [stackScope(stack)] };
}
