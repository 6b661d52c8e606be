import type { MemoryRecord } from "#gen/memory";

export function mainText(record: MemoryRecord): string {
  return textsOf(record).main.filter(Boolean).join(": ");
}

export function searchableText(record: MemoryRecord): string {
  const { main, more = [] } = textsOf(record);
  return [...main, ...more, ...record.tags].join("\n");
}

type Texts = readonly (string | undefined)[];

function textsOf({ kind: { case: kind, value } }: MemoryRecord): { main: Texts; more?: Texts } {
  switch (kind) {
    case "episode":
      return {
        main: [value.objective, value.outcome],
        more: [...value.lessons, ...value.repeat, ...value.avoid],
      };
    case "belief":
      return { main: [value.statement] };
    case "value":
      return { main: [value.name, value.statement] };
    case "goal":
      return { main: [value.title, value.description] };
    case "relationship":
      return { main: [value.otherEntityId, value.notes], more: [value.entityType, value.interactionType] };
    default:
      return { main: [value?.content] };
  }
}
