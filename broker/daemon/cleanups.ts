export type Defer = (cleanup: () => unknown) => void;

/**
 * Does the work, and then runs every cleanup that it deferred, the last first. One that throws does not
 * keep the others from running. The first failure of all is thrown at the end.
 */
export async function withCleanups(work: (defer: Defer) => Promise<void>): Promise<void> {
  const cleanups: (() => unknown)[] = [];
  const failures: unknown[] = [];
  await work((cleanup) => cleanups.unshift(cleanup)).catch((error: unknown) => failures.push(error));
  for (const cleanup of cleanups) {
    try {
      await cleanup();
    } catch (error) {
      failures.push(error);
    }
  }
  if (failures.length > 0) throw failures[0];
}
