import type { GetLineageResponse, LineageInput, MemorySummary } from "#gen/memory";
import { excerpt } from "../../../text/excerpt.js";
import { type Arrow, type Box, type Diagram, MAX_ARROWS, MAX_BOXES } from "../picture/layout.js";

/** Each reads along its arrow, from the input to the memory. */
const RELATIONS: Readonly<Record<string, string>> = {
  derived_from: "basis of",
  supersedes: "corrected by",
  read: "read before",
};

/** Draws the nearest inputs first, so that what does not fit is the furthest. */
export function lineageDiagram({ nodes, truncated }: GetLineageResponse): Diagram & { isCut: boolean } {
  const summaries = new Map(nodes.flatMap(({ memory }) => (memory ? [[memory.id, memory]] : [])));
  const root = nodes[0]?.memory;
  const boxes = new Map<string, Box>(root && [[root.id, { ...memoryBox(root), isCurrent: true }]]);
  const arrows: Arrow[] = [];
  let isCut = truncated;
  for (const { memory, inputs } of nodes) {
    if (!memory || !boxes.has(memory.id)) continue;
    for (const input of inputs) {
      const summary = input.kind === "memory" ? summaries.get(input.id) : undefined;
      const box = summary ? memoryBox(summary) : otherBox(input, truncated);
      if (arrows.length === MAX_ARROWS || (boxes.size === MAX_BOXES && !boxes.has(box.id))) {
        isCut = true;
        continue;
      }
      if (!boxes.has(box.id)) boxes.set(box.id, box);
      const { relation } = input;
      arrows.push({
        from: box.id,
        to: memory.id,
        label: RELATIONS[relation] ?? relation,
        isDashed: relation === "read",
      });
    }
  }
  return { boxes: [...boxes.values()], arrows, isCut };
}

function memoryBox({ id, kind, source, content, hidden, suspect, superseded }: MemorySummary): Box {
  const mark = hidden ? "hidden" : suspect ? "suspect" : superseded && "superseded";
  return {
    id,
    title: excerpt(content),
    caption: [mark, kind, source].filter(Boolean).join(" · "),
    tone: hidden ? "bad" : suspect ? "warning" : undefined,
    opens: true,
  };
}

/** A memory that the answer lacks is gone, unless the answer was cut short. */
function otherBox({ kind, id, source }: LineageInput, truncated: boolean): Box {
  if (kind === "memory" && truncated) return { id, title: "An earlier memory", caption: source, opens: true };
  const title = kind === "memory" ? "A memory that is not in this stack" : excerpt(id);
  return { id: `${kind} ${id}`, title, caption: [kind, source].filter(Boolean).join(" · ") };
}
