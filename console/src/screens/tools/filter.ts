// Narrows the list as a person types. The daemon's search, which needs whole words, adds what this misses.
import type { Tool } from "#gen/tools";

export interface Entry {
  readonly tool: Tool;
  /** These two are in lower case. */
  readonly names: string;
  readonly text: string;
}

export function entriesOf(tools: readonly Tool[]): Entry[] {
  return tools.map((tool) => {
    const { title = "", description = "", category = "" } = tool.definition ?? {};
    const names = `${tool.id} ${tool.alias} ${title}`.toLowerCase();
    return { tool, names, text: `${names} ${`${category} ${description}`.toLowerCase()}` };
  });
}

/** The tools that have every word. One with that very id is first, then those with the words in their names. */
export function toolsMatching(entries: readonly Entry[], query: string): Tool[] {
  const wanted = query.trim().toLowerCase();
  const words = [...new Set(wanted.split(/\s+/))];
  const ranks: [Tool[], Tool[], Tool[]] = [[], [], []];
  for (const { tool, names, text } of entries) {
    if (!words.every((word) => text.includes(word))) continue;
    const isNamed = words.every((word) => names.includes(word));
    ranks[tool.id.toLowerCase() === wanted ? 0 : isNamed ? 1 : 2].push(tool);
  }
  return ranks.flat();
}

export interface Category {
  /** Empty stands for all of them. */
  readonly name: string;
  readonly count: number;
}

const BY_NAME = new Intl.Collator(undefined, { numeric: true });

/** The chosen one is listed even if it has no tool, so that it is plain why the list is empty. */
export function categoriesOf(tools: readonly Tool[], chosen: string): Category[] {
  const counts = new Map(chosen ? [[chosen, 0]] : []);
  for (const { definition } of tools) {
    const name = definition?.category ?? "";
    counts.set(name, (counts.get(name) ?? 0) + 1);
  }
  const named = Array.from(counts, ([name, count]) => ({ name, count }));
  return [{ name: "", count: tools.length }, ...named.sort((a, b) => BY_NAME.compare(a.name, b.name))];
}
