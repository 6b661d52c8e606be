import { scratchTenon } from "../../../scripts/scratch-home.js";
import { startDaemon } from "../daemon.js";
import { fill } from "../memory/corpus.js";
import { measureLineage } from "../memory/lineage.js";
import { measureGrowth, measureInterference, type Stack } from "../memory/reads.js";
import { measureWrites } from "../memory/writes.js";

/** A daemon for each size, so that each has its own resident memory. */
async function filledStack(size: number): Promise<Stack> {
  const daemon = await startDaemon(scratchTenon());
  console.log(`\nWriting ${size.toLocaleString("en")} memories`);
  const start = performance.now();
  await fill(daemon.channel, size);
  console.log(`Done in ${Math.round((performance.now() - start) / 1000)} s`);
  return { size, daemon, residentMiBAfterFill: daemon.residentMiB() };
}

await measureWrites();
await measureLineage();

const small = await filledStack(100_000);
const large = await filledStack(1_000_000);
await measureGrowth(small, large);
for (const stack of [small, large]) {
  await measureInterference(stack);
  await stack.daemon.stop();
}
