import type { JsonObject } from "../../../../../broker/base/json/values.js";
import { asText, dependsOn, stepIdsOf, stepsOf } from "./file.js";

/** The step at the index `to` waits for the one at `from`. */
export interface Link {
  readonly from: number;
  readonly to: number;
  /** It uses the other's output, and does not merely wait. */
  readonly isRead: boolean;
}

interface Outline {
  readonly id: string;
  readonly reads: readonly string[];
}

/** What expressions read is as the daemon last said. `depends_on` is from the file, so that it shows at once. */
export function linksOf(file: JsonObject, outlines: readonly Outline[]): Link[] {
  const places = new Map(stepIdsOf(file).map((id, index) => [id, index]));
  const readsById = new Map(outlines.map(({ id, reads }) => [id, reads]));
  return stepsOf(file).flatMap((step, to) => {
    const reads = new Set(readsById.get(asText(step.id)));
    return [...new Set([...reads, ...dependsOn(step)])].flatMap((id) => {
      const from = places.get(id);
      return from === undefined || from === to ? [] : { from, to, isRead: reads.has(id) };
    });
  });
}

/** The step and all that wait for it, directly or not. It can wait for none of them. */
export function downstreamOf(links: readonly Link[], index: number): Set<number> {
  const next = new Map<number, number[]>();
  for (const { from, to } of links) if (!next.get(from)?.push(to)) next.set(from, [to]);
  const found = new Set([index]);
  for (const step of found) for (const each of next.get(step) ?? []) found.add(each);
  return found;
}
