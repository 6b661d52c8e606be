import { StackService } from "#gen/stacks";
import type { Stacks } from "../../policy/stacks/stacks.js";
import { type Implementation, implement } from "../service.js";

export function stackService(stacks: Stacks): Implementation {
  const needs = "operator";
  const done = (change: Promise<void>): Promise<Record<string, never>> => change.then(() => ({}));
  return implement(StackService, {
    listStacks: { needs, run: async () => ({ stacks: await stacks.list() }) },
    createStack: { needs, run: ({ id }) => done(stacks.create(id)) },
    useStack: { needs, run: ({ id }) => done(stacks.use(id)) },
    detachStack: { needs, run: () => done(stacks.detach()) },
    deleteStack: { needs, run: ({ id }) => done(stacks.delete(id)) },
  });
}
