interface Dependent {
  readonly id: string;
  readonly needs: ReadonlySet<string>;
}

/** Steps of which each needs the next, ending with the first again. */
export function findCycle<Step extends Dependent>(steps: ReadonlyMap<string, Step>): Step[] | undefined {
  const cleared = new Set<Step>();
  const trail: Step[] = [];
  const visit = (ids: Iterable<string>): Step[] | undefined => {
    for (const id of ids) {
      const step = steps.get(id);
      if (!step || cleared.has(step)) continue;
      if (trail.includes(step)) return [...trail.slice(trail.indexOf(step)), step];
      trail.push(step);
      const cycle = visit(step.needs);
      if (cycle) return cycle;
      trail.pop();
      cleared.add(step);
    }
    return undefined;
  };
  return visit(steps.keys());
}

/** The ids of all the steps that this one depends on, directly or not. */
export function ancestorsOf(step: Dependent, steps: ReadonlyMap<string, Dependent>): Set<string> {
  const found = new Set(step.needs);
  for (const id of found) for (const next of steps.get(id)?.needs ?? []) found.add(next);
  return found;
}
