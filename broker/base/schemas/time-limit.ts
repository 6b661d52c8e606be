import { createContext, Script } from "node:vm";
import { valueAt } from "../json/values.js";

// A script's timeout is the only way to interrupt a regular expression. It isolates nothing here.
const CALL = new Script("work()");
const CONTEXT = createContext({ work: undefined });

/**
 * Runs synchronous work, and says whether it finished in the time and within the stack. Work that
 * ran out of time only because a busy machine kept it waiting is started again, with longer.
 */
export function finishesWithin(timeoutMs: number, work: () => void, onInterrupted?: () => void): boolean {
  for (let clockMs = timeoutMs; ; clockMs *= 4) {
    const before = process.cpuUsage();
    const outcome = run(clockMs, work);
    if (outcome === "finished") return true;
    const { user, system } = process.cpuUsage(before);
    onInterrupted?.();
    if (outcome === "too deep" || (user + system) / 1000 >= timeoutMs * 0.9) return false;
  }
}

function run(timeout: number, work: () => void): "finished" | "too deep" | "too long" {
  CONTEXT.work = work;
  try {
    CALL.runInContext(CONTEXT, { timeout, displayErrors: false });
    return "finished";
  } catch (error) {
    if (error instanceof RangeError) return "too deep";
    if (valueAt(error, ["code"]) === "ERR_SCRIPT_EXECUTION_TIMEOUT") return "too long";
    throw error;
  } finally {
    CONTEXT.work = undefined;
  }
}
