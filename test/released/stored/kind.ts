import type { startModelServer } from "../../support/model-server.js";
import type { Home } from "../home.js";
import type { Version } from "../releases.js";

/** The active stack, which holds most of what is stored. */
export const MAIN = "notes";
/** The tokens with a list of stacks leave this one out. */
export const PRIVATE = "private";
/** Unfinished work writes only here, so that it changes nothing that is compared. */
export const BUSY = "busy";

/** Text that a careless migration would damage. */
export const AWKWARD = "Zürich 本 🐈 \"quoted\" 'single' back\\slash \u0000 \u2028 line\nbreak";
/** JSON whose numbers a double would round. */
export const EXACT_JSON = '{"big":9007199254740993,"fine":0.10000000000000000001}';

/** The model server leaves a request with this word unanswered until the unfinished work is resumed. */
export const HELD = "unanswered";

export type Database = "SQLite" | "PostgreSQL";

export interface Scene {
  readonly home: Home;
  readonly model: Awaited<ReturnType<typeof startModelServer>>;
  /** The URL of another, empty database on PostgreSQL. On SQLite it is undefined, since each home has its own. */
  newDatabase(): string | undefined;
}

/** One kind of thing that a home holds. `Kept` is what the test has to remember of it, such as ids. */
export interface Kind<Kept = unknown> {
  readonly name: string;
  /** The first release that can store it. */
  readonly since: Version;
  /** The programs that it needs, as scripts/missing names them. */
  readonly needs?: string[];
  /** Absent means both databases. */
  readonly only?: Database;
  /** Stores it through the release's daemon. */
  fill(scene: Scene): Promise<Kept>;
  /**
   * Is run against the release's daemon and then today's, and must change nothing. Today's answer may
   * have more keys than the release's, and must be the same in all else.
   */
  read?(scene: Scene, kept: Kept): Promise<object>;
  /** Tests by their titles. They run against today's daemon after every `read`, and may change things. */
  readonly tests?: Record<string, { run(scene: Scene, kept: Kept): Promise<void> }["run"]>;
}

/** Infers `Kept` from `fill`. */
export function kind<Kept>(definition: Kind<Kept>): Kind {
  return definition;
}

/** Checks that a list has something in it, because two empty answers would agree and prove nothing. */
export function some<Item>(items: Item[]): Item[] {
  if (items.length === 0) throw new Error("The daemon answered with an empty list.");
  return items;
}
