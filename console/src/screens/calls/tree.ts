// The tree that a call is part of, and where each of its calls lies in time.
import type { Timestamp } from "@bufbuild/protobuf/wkt";
import type { CallRecord, GetCallResponse } from "#gen/calls";

/** Its root is first. */
export type Tree = Pick<GetCallResponse, "calls" | "cutShort">;

/** Queued calls can make a chain of any length, and each level is a request. */
const MAX_CLIMB = 16;

/** The widest tree that holds the call. `treeAbove` gives undefined for a call that is not in the history. */
export async function climb(
  own: Tree,
  treeAbove: (parentId: string) => Promise<Tree | undefined>,
): Promise<Tree> {
  const id = own.calls[0]?.id;
  let tree = own;
  for (let level = 0; level < MAX_CLIMB; level++) {
    const parentId = tree.calls[0]?.parentId;
    const wider = parentId ? await treeAbove(parentId) : undefined;
    // A tree that is cut short may lack the call.
    if (!wider?.calls.some((call) => call.id === id)) break;
    tree = wider;
  }
  return tree;
}

export interface Span {
  readonly call: CallRecord;
  readonly depth: number;
  /** From the start of the timeline. */
  readonly offsetMs: number;
}

/** Each call comes after its parent, and calls with one parent are in the order of their starts. */
export function layOut(calls: readonly CallRecord[]): { spans: Span[]; totalMs: number } {
  const [root, ...others] = calls;
  if (!root) return { spans: [], totalMs: 0 };
  // The clocks of several brokers may differ, so the root need not be the earliest.
  const firstUs = Math.min(...calls.map(startUs));
  const children = new Map<string, CallRecord[]>(calls.map(({ id }) => [id, []]));
  for (const call of others.sort((a, b) => startUs(a) - startUs(b))) children.get(call.parentId)?.push(call);
  const spans: Span[] = [];
  const visit = (call: CallRecord, depth: number): void => {
    spans.push({ call, depth, offsetMs: (startUs(call) - firstUs) / 1000 });
    for (const child of children.get(call.id) ?? []) visit(child, depth + 1);
  };
  visit(root, 0);
  return { spans, totalMs: Math.max(...spans.map(({ call, offsetMs }) => offsetMs + call.durationMs)) };
}

function startUs({ startedAt, endedAt, durationMs }: CallRecord): number {
  return startedAt ? inUs(startedAt) : inUs(endedAt) - durationMs * 1000;
}

function inUs(time: Timestamp | undefined): number {
  return time ? Number(time.seconds) * 1e6 + time.nanos / 1000 : 0;
}
