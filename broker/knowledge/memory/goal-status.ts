import type { Memory } from "#gen/memory";
import { brokerError } from "../../base/errors.js";
import type { Principal } from "../../policy/access/principal.js";
import type { Store } from "../../store/store.js";
import { memoriesById } from "./memory-table.js";
import { encodeRecord } from "./records.js";
import { notOwn } from "./sources.js";

/** Only its source and the operator change a goal, so no distrusted source can have had a say in one that is read. */
export function changeGoalStatus(
  store: Store,
  principal: Principal,
  { stack, id, status }: { stack: string; id: string; status: string },
): Promise<Memory> {
  return store.write(async (db) => {
    const [goal] = await memoriesById(db, { stack, hiddenSources: [] }, [id]);
    if (goal?.record?.kind.case !== "goal") {
      throw brokerError("MEMORY_NOT_FOUND", `The stack "${stack}" has no goal ${id}`);
    }
    if (principal.kind !== "operator" && goal.source !== principal.id) throw notOwn(principal, id);
    goal.record.kind.value.status = status;
    await db("memories")
      .where({ stack, id })
      .update({ status, record: encodeRecord(goal.record) });
    return goal;
  });
}
