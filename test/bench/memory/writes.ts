import { strictEqual } from "node:assert/strict";
import { scratchTenon } from "../../../scripts/scratch-home.js";
import { startDaemon } from "../daemon.js";
import { inRounds, median, printTable, withRange } from "../harness.js";
import { Corpus } from "./corpus.js";

const WRITERS = 64;

/** Durable writes a second from one plugin. */
export async function measureWrites(): Promise<void> {
  const daemon = await startDaemon(scratchTenon());
  const corpus = new Corpus(7_777_777);
  const sentences = (count: number): string[] => Array.from({ length: count }, () => corpus.sentence());
  const write = async (texts: string[], writers: number): Promise<void> => {
    strictEqual((await daemon.client.call("scribe.write", { texts, writers })).stored, texts.length);
  };
  const writesPerSecond = async (calls: number, writers: number, notesPerCall: number): Promise<number> => {
    const inputs = Array.from({ length: calls }, () => sentences(notesPerCall));
    const start = performance.now();
    await Promise.all(inputs.map((texts) => write(texts, writers)));
    return (calls * notesPerCall * 1000) / (performance.now() - start);
  };

  const contenders = [
    { name: "1 writer, so one commit per write", sample: () => writesPerSecond(1, 1, 400) },
    { name: `${WRITERS} writers in one tool call`, sample: () => writesPerSecond(1, WRITERS, 100 * WRITERS) },
    { name: `${WRITERS} writers, each in its own call`, sample: () => writesPerSecond(WRITERS, 1, 25) },
  ];
  const samples = await inRounds(contenders, ({ sample }) => sample());
  const baseline = median(samples[0] ?? []);
  console.log("\nDurable writes from one plugin");
  printTable([
    ["", "writes/s", "ratio"],
    ...samples.map((values, index) => [
      contenders[index]?.name ?? "",
      withRange(values),
      (median(values) / baseline).toFixed(2),
    ]),
  ]);
  await daemon.stop();
}
