import { MemoryRecordSchema } from "#gen/memory";
import type { Stack } from "#gen/stacks";
import { printTable } from "./output.js";

export function printStacks(stacks: readonly Stack[]): Promise<void> {
  const kinds = MemoryRecordSchema.fields.filter(({ oneof }) => oneof).map(({ name }) => name);
  return printTable({
    headings: ["STACK", "ACTIVE", ...kinds.map((kind) => kind.toUpperCase())],
    rows: stacks.map(({ id, active, memoryCounts }) => [
      id,
      active ? "yes" : "",
      ...kinds.map((kind) => `${memoryCounts[kind] ?? 0}`),
    ]),
    whenEmpty: "There are no stacks. Make one with `tenon stack create`.",
  });
}

export function countOfMemories(count: number): string {
  return `${count} ${count === 1 ? "memory" : "memories"}`;
}
