import { setTimeout } from "node:timers/promises";
import { ImportService } from "#gen/import";
import { MemoryService } from "#gen/memory";
import { scratchTenon } from "../../../scripts/scratch-home.js";
import { startDaemon } from "../daemon.js";
import { percentile, printTable } from "../harness.js";

const SIZES_MB = (process.env.BENCH_IMPORT_MB ?? "5,50").split(",").map(Number);
const RECORDS: Record<string, (words: string, index: number) => string> = {
  txt: (words) => `${words}.\n\n`,
  html: (words) => `<div class="entry"><p>${words}.</p></div>\n`,
  csv: (words, index) => (index === 0 ? "id,text\n" : `${index},${words}\n`),
  jsonl: (words, index) => `${JSON.stringify({ id: index, text: words })}\n`,
};

/** Records of 60 words, from 50,000 of which a few are common. */
function* messages(extension: string, megabytes: number): Generator<{ name: string; content: Buffer }> {
  let seed = 1;
  const word = (): string => {
    seed = (seed * 48271) % 2147483647;
    return `w${Math.floor(50_000 ** (seed / 2147483647)).toString(36)}ord`;
  };
  for (let sent = 0, index = 0; sent < megabytes * 1e6; ) {
    let text = "";
    while (text.length < 100_000)
      text += RECORDS[extension](Array.from({ length: 60 }, word).join(" "), index++);
    sent += text.length;
    yield { name: `bench.${extension}`, content: Buffer.from(text) };
  }
}

/** A daemon for each import, so that each has its own peak. */
async function measure(extension: string, megabytes: number) {
  const daemon = await startDaemon(scratchTenon());
  const imports = daemon.channel.stub(ImportService);
  const file = [...messages(extension, megabytes)];
  const idleMiB = daemon.residentMiB();
  let peakMiB = idleMiB;
  const writesMs: number[] = [];
  let running = true;
  const sampling = (async () => {
    for (; running; await setTimeout(100)) {
      peakMiB = Math.max(peakMiB, daemon.residentMiB());
      const start = performance.now();
      const records = [{ kind: { case: "note" as const, value: { content: "Meanwhile" } } }];
      await daemon.channel.stub(MemoryService).writeMemories({ records });
      writesMs.push(performance.now() - start);
    }
  })();
  const start = performance.now();
  const { document } = await imports.importDocument(file);
  const { chunkCount } = await imports.getDocument({ id: document?.id, wait: true });
  const seconds = (performance.now() - start) / 1000;
  running = false;
  await sampling;
  await daemon.stop();
  return { chunkCount, seconds, idleMiB, peakMiB, writeMs: percentile(writesMs, 99) };
}

console.log(
  "\nImport, from the first byte until the document is ready. Ratios are to the format's first size.",
);
const rows = [
  ["", "chunks", "s", "s per MB, ratio", "idle MiB", "peak MiB", "ratio", "other writes, p99 ms"],
];
for (const extension of Object.keys(RECORDS)) {
  let first: { secondsPerMb: number; peakMiB: number } | undefined;
  for (const megabytes of SIZES_MB) {
    const { chunkCount, seconds, idleMiB, peakMiB, writeMs } = await measure(extension, megabytes);
    first ??= { secondsPerMb: seconds / megabytes, peakMiB };
    rows.push([
      `${extension}, ${megabytes} MB`,
      chunkCount.toLocaleString("en"),
      seconds.toFixed(1),
      (seconds / megabytes / first.secondsPerMb).toFixed(2),
      idleMiB.toFixed(0),
      peakMiB.toFixed(0),
      (peakMiB / first.peakMiB).toFixed(2),
      writeMs.toFixed(0),
    ]);
  }
}
printTable(rows);
