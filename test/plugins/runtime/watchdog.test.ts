import { expect, onTestFinished, test, vi } from "vitest";
import { deferred } from "../../../broker/base/waiting.js";
import { Watchdog } from "../../../broker/plugins/runtime/watchdog.js";

const INTERVAL_MS = 1000;

/** A plugin that one call has kept from answering for several checks, and that has ended it just before the next. */
async function blockedUntilNow() {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "setInterval", "clearInterval"] });
  onTestFinished(() => void vi.useRealTimers());
  const [call, health, abandon] = [{ isOpen: true }, deferred(), vi.fn()];
  const link = { ask: () => health.promise, openCalls: () => (call.isOpen ? [call] : []) };
  new Watchdog({ link, abandon }, { healthIntervalMs: INTERVAL_MS });
  await vi.advanceTimersByTimeAsync(6 * INTERVAL_MS - 1);
  call.isOpen = false;
  return { health, abandon };
}

test("a plugin that has just ended a blocking call has time to answer its health checks", async () => {
  const { health, abandon } = await blockedUntilNow();
  await vi.advanceTimersByTimeAsync(INTERVAL_MS / 2);
  health.resolve({ healthy: true });
  await vi.advanceTimersByTimeAsync(5 * INTERVAL_MS);
  expect(abandon).not.toHaveBeenCalled();
});

test("one that stays silent after the call is given up at the next check that it misses", async () => {
  const { abandon } = await blockedUntilNow();
  await vi.advanceTimersByTimeAsync(INTERVAL_MS + 1);
  expect(abandon).toHaveBeenCalledExactlyOnceWith("left 3 health checks unanswered");
});
