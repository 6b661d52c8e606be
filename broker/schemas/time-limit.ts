import { createContext, Script } from "node:vm";
import { valueAt } from "../json/values.js";

// A script's timeout is the only way to interrupt a regular expression. It isolates nothing here.
const CALL = new Script("work()");
const CONTEXT = createContext({ work: undefined });

/** Runs synchronous work, and says whether it finished in the time and within the stack. */
export function finishesWithin(timeoutMs: number, work: () => void): boolean {
  CONTEXT.work = work;
  try {
    CALL.runInContext(CONTEXT, { timeout: timeoutMs, displayErrors: false });
    return true;
  } catch (error) {
    if (error instanceof RangeError || valueAt(error, ["code"]) === "ERR_SCRIPT_EXECUTION_TIMEOUT")
      return false;
    throw error;
  } finally {
    CONTEXT.work = undefined;
  }
}
