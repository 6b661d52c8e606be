// Adds up the JUnit reports named on the command line, whichever test runners wrote them. One run leaves
// out what another covers, so only a test that ran in none counts as skipped, and that is an error.
import { readFileSync } from "node:fs";

const TEST_CASE = /<testcase\s+classname="([^"]*)"\s+name="([^"]*)"[^>]*?(?:\/>|>(.*?)<\/testcase>)/gs;

const results = process.argv
  .slice(2)
  .flatMap((report) => [...readFileSync(report, "utf8").matchAll(TEST_CASE)])
  .map(([, file, name, body = ""]) => ({
    test: `${file}: ${name}`,
    failed: /<(failure|error)\b/.test(body),
    ran: !/<skipped\b/.test(body),
  }));

const runs = results.filter(({ ran }) => ran);
const failed = runs.filter((run) => run.failed).length;
const covered = new Set(runs.map(({ test }) => test));
const skipped = new Set(results.map(({ test }) => test).filter((test) => !covered.has(test)));

for (const test of skipped) console.log(`Ran nowhere: ${test}`);
console.log(
  `${runs.length - failed} passed, ${failed} failed${skipped.size > 0 ? `, ${skipped.size} skipped` : ""}`,
);
if (skipped.size > 0) process.exitCode = 1;
