import type { Key } from "../../base/expressions/cel-syntax.js";
import { valueAt } from "../../base/json/values.js";
import { matchesPattern } from "../../base/names.js";
import { groupBy } from "../../store/rows.js";
import type { Armed } from "./armed.js";

/** Triggers whose conditions each need some text at one place of the event. */
interface Group {
  readonly keys: readonly Key[] | undefined;
  readonly all: readonly Armed[];
  readonly byText: ReadonlyMap<string | undefined, readonly Armed[]>;
}

/** Clients make up types, so what is known of them is forgotten now and then. */
const MAX_KNOWN_TYPES = 1000;

/** Finds the triggers that an event may set off, without a look at each. */
export class EventIndex {
  readonly triggers: readonly Armed[];
  readonly #byPattern: ReadonlyMap<string, readonly Armed[]>;
  readonly #byType = new Map<string, Group[]>();

  constructor(triggers: readonly Armed[]) {
    this.triggers = triggers;
    this.#byPattern = groupBy(triggers, ({ entry }) => entry.event ?? "");
  }

  hears(type: string): boolean {
    return this.#groupsOf(type).length > 0;
  }

  /** The conditions of these have yet to be evaluated. */
  candidates(envelope: { readonly type: string }, data: object): Armed[] {
    return this.#groupsOf(envelope.type).flatMap(({ keys, all, byText }) => {
      const value = keys && valueInEvent(envelope, data, keys.slice(1));
      if (value === null) return [];
      if (typeof value === "string") return byText.get(value) ?? [];
      return Array.isArray(value) ? [...new Set(value)].flatMap((item) => byText.get(item) ?? []) : all;
    });
  }

  #groupsOf(type: string): Group[] {
    const known = this.#byType.get(type);
    if (known) return known;
    const listening = [...this.#byPattern].flatMap(([pattern, some]) =>
      matchesPattern(pattern, type) ? some : [],
    );
    const groups = Array.from(
      groupBy(listening, ({ requirement }) => JSON.stringify(requirement?.keys)).values(),
      (all) => ({
        keys: all[0]?.requirement?.keys,
        all,
        byText: groupBy(all, ({ requirement }) => requirement?.text),
      }),
    );
    if (this.#byType.size >= MAX_KNOWN_TYPES) this.#byType.clear();
    this.#byType.set(type, groups);
    return groups;
  }
}

/** Expressions see the data's fields beside the envelope's. Merging the two would cost more than the whole search. */
function valueInEvent(envelope: object, data: object, keys: readonly Key[]): unknown {
  const [first = "", ...rest] = keys;
  return first === "data"
    ? valueAt(data, rest)
    : valueAt(Object.hasOwn(envelope, first) ? envelope : data, keys);
}
