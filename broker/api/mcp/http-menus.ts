import { Refusal } from "./http-messages.js";
import { Menu, type MenuOptions } from "./menu.js";
import { NAME_LENGTH_RULE, nameLengthIn } from "./names.js";

const MAX_REMEMBERED = 64;

/** The menu that a URL's query asks for: `?tools=wallet.*,words.count&names=dotted`. */
export class Menus {
  readonly #byQuery = new Map<string, Menu>();

  for(query: string): Menu {
    const known = this.#byQuery.get(query);
    if (known) return known;
    const menu = new Menu(optionsIn(new URLSearchParams(query)));
    if (this.#byQuery.size >= MAX_REMEMBERED) this.#byQuery.clear();
    this.#byQuery.set(query, menu);
    return menu;
  }
}

function optionsIn(query: URLSearchParams): MenuOptions {
  if (
    [...query.keys()].some((key) => !["tools", "names", "schemas", "search", "max_name_length"].includes(key))
  ) {
    throw new Refusal(
      400,
      'The query takes "tools", "names", "schemas", "search" and "max_name_length", and nothing else',
    );
  }
  const names = query.get("names") ?? "safe";
  if (names !== "safe" && names !== "dotted") throw new Refusal(400, '"names" is safe or dotted');
  const schemas = query.get("schemas") ?? "flat";
  if (schemas !== "flat" && schemas !== "nested") throw new Refusal(400, '"schemas" is flat or nested');
  const tools = query.getAll("tools").flatMap((list) => list.split(",").map((pattern) => pattern.trim()));
  if (!tools.every((pattern) => /^!?[\w.*/-]+$/.test(pattern))) {
    throw new Refusal(400, '"tools" takes patterns of ids, such as wallet.*,words.count');
  }
  const search = query.get("search") ?? "false";
  if (!["", "true", "false"].includes(search))
    throw new Refusal(400, '"search" stands alone, or is true or false');
  const length = query.get("max_name_length");
  const maxNameLength = length === null ? undefined : nameLengthIn(length);
  if (length !== null && !maxNameLength) throw new Refusal(400, `"max_name_length" is ${NAME_LENGTH_RULE}`);
  return {
    names,
    schemas,
    search: search !== "false",
    maxNameLength,
    tools: tools.length > 0 ? tools : undefined,
  };
}
