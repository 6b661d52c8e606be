// Adds up the JUnit reports named on the command line, whichever test runners wrote them.
import { readFileSync } from "node:fs";

const suites = process.argv
  .slice(2)
  .flatMap((report) => readFileSync(report, "utf8").match(/<testsuite\s[^>]*>/g) ?? []);

function total(attribute: string): number {
  const pattern = new RegExp(`\\s${attribute}="(\\d+)"`);
  return suites.reduce((sum, suite) => sum + Number(pattern.exec(suite)?.[1] ?? 0), 0);
}

const failed = total("failures") + total("errors");
const skipped = total("skipped");
const passed = total("tests") - failed - skipped;
console.log(`${passed} passed, ${failed} failed${skipped > 0 ? `, ${skipped} skipped` : ""}`);
