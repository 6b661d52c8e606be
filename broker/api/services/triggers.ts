import { TriggerService } from "#gen/triggers";
import type { Triggers } from "../../jobs/triggers/triggers.js";
import { type Implementation, implement } from "../service.js";

export function triggerService(triggers: Triggers): Implementation {
  const setPaused = async (name: string, isPaused: boolean): Promise<object> => {
    await (await triggers.engine()).setPaused(name, isPaused);
    return {};
  };
  return implement(TriggerService, {
    listTriggers: async ({ workflow }) => ({ triggers: await (await triggers.engine()).list(workflow) }),
    pauseTriggers: ({ name }) => setPaused(name, true),
    resumeTriggers: ({ name }) => setPaused(name, false),
    fireTrigger: async (request, { caller }) => ({
      runId: await (await triggers.engine()).fire(caller, request),
    }),
  });
}
