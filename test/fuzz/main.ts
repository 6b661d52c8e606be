// Runs the property tests of parsers in rounds, each with a new seed and more inputs than `make test` has.
import { spawnSync } from "node:child_process";
import { parseArgs } from "node:util";

const FILES = ["test/fuzz", "test/sdk/codec.test.ts"];
const SCALE = 10;
/** A parser that never returns also stops the test's own timer. */
const ROUND_LIMIT_MS = 10 * 60_000;

const options = {
  minutes: { type: "string", default: "10" },
  seed: { type: "string", default: "1" },
} as const;
const { values } = parseArgs({ options });
const [minutes, firstSeed] = [Number(values.minutes), Number(values.seed)];
if (!(minutes > 0) || !Number.isInteger(firstSeed)) {
  console.error("MINUTES must be above 0, and SEED a whole number.");
  process.exit(2);
}

const end = performance.now() + minutes * 60_000;
let seed = firstSeed;
do {
  console.log(`Seed ${seed}`);
  const args = ["run", "--project=sqlite", "--reporter=dot", `--testTimeout=${ROUND_LIMIT_MS / 2}`, ...FILES];
  const { status, error } = spawnSync("vitest", args, {
    env: { ...process.env, FAULTS_SEED: `${seed}`, FAULTS_SCALE: `${SCALE}` },
    stdio: "inherit",
    timeout: ROUND_LIMIT_MS,
  });
  if (status !== 0) {
    console.error(`FAILED${error ? ` (${error.message})` : ""}. To see it again: make fuzz SEED=${seed}`);
    process.exit(1);
  }
  seed++;
} while (performance.now() < end);
console.log(`Passed with the seeds ${firstSeed} to ${seed - 1}.`);
