import { StackService } from "#gen/stacks";
import type { Stacks } from "../../policy/stacks/stacks.js";
import { type Implementation, implement } from "../service.js";

export function stackService(stacks: Stacks): Implementation {
  const done = (change: Promise<void>): Promise<Record<string, never>> => change.then(() => ({}));
  return implement(StackService, {
    listStacks: async () => ({ stacks: await stacks.list() }),
    createStack: ({ id }) => done(stacks.create(id)),
    useStack: ({ id }) => done(stacks.use(id)),
    detachStack: () => done(stacks.detach()),
    deleteStack: ({ id }) => done(stacks.delete(id)),
  });
}
