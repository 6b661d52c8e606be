import { type NewEvent, recordEvents } from "../../store/events.js";
import { fromColumn } from "../../store/rows.js";
import type { Transaction } from "./access.js";
import { EDGES, type EdgeRow, type ElementRow, NODES } from "./tables.js";

type Change = "created" | "updated" | "deleted";
type Element = Pick<ElementRow, "id" | "source" | "label" | "template_id"> &
  Partial<Pick<EdgeRow, "source_node_id" | "target_node_id">>;

const EDGES_PER_READ = 500;

/** Call it while the element and its ends are still there. A node's deletion is that of its edges too. */
export async function recordChange(
  transaction: Transaction,
  change: Change,
  element: Element,
): Promise<void> {
  const { db, view } = transaction;
  if (change === "deleted" && !element.source_node_id) {
    for (const end of EDGES.ends) {
      const edges = db(EDGES.name)
        .where({ stack: view.stack, [end]: element.id })
        .select("id", "source", "label", "template_id", ...EDGES.ends)
        .orderBy("id")
        .limit(EDGES_PER_READ);
      // An edge from the node to itself is told of once.
      if (end === "target_node_id") edges.whereNot({ source_node_id: element.id });
      for (let some: Element[] = await edges.clone(); some.length > 0; ) {
        await record(transaction, change, some);
        some = await edges.clone().where("id", ">", some.at(-1)?.id ?? "");
      }
    }
  }
  await record(transaction, change, [element]);
}

/** Properties are left out, since they may be large. */
async function record(
  { db, view, origin }: Transaction,
  change: Change,
  elements: readonly Element[],
): Promise<void> {
  const endsOf = ({ source_node_id: from, target_node_id: to }: Element): string[] =>
    from && to ? [from, to] : [];
  const ids = [...new Set(elements.flatMap(endsOf))];
  const nodes: Element[] =
    ids.length === 0
      ? []
      : await db(NODES.name).where({ stack: view.stack }).whereIn("id", ids).select("id", "source");
  const sourceOf = new Map(nodes.map(({ id, source }) => [id, source]));
  const events = elements.map((element): NewEvent => {
    const { id, source, label, template_id, source_node_id, target_node_id } = element;
    const sources = new Set([source, ...endsOf(element).flatMap((end) => sourceOf.get(end) ?? [])]);
    sources.delete(origin.source);
    return {
      type: `${source_node_id ? "edge" : "node"}.${change}`,
      origin,
      stack: view.stack,
      data: { id, label: fromColumn(label), template_id, source_node_id, target_node_id },
      hiddenWith: [...sources],
    };
  });
  await recordEvents(db, events);
}
