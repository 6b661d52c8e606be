import { fromPointer, isObject, type JsonObject, toPointer, valueAt } from "../json/values.js";
import { spend, stepsForText } from "../step-budget.js";
import { objectOf, walk } from "./walk.js";

const ROOT_URI = "https://schema.invalid/root";

/** Where each `$ref` of a schema leads, held by identity so that the schema can be rearranged. */
export class References {
  /** Every subschema, with those that only a `$ref` reaches. */
  readonly schemas = new Set<JsonObject>();
  readonly #targets = new Map<JsonObject, unknown>();
  readonly #bases = new Map<JsonObject, string>();
  readonly #named = new Map<string, JsonObject>();
  /** What draft 4's `id` would name. It counts only for a `$ref` that otherwise leads nowhere. */
  readonly #oldNamed = new Map<string, JsonObject>();
  readonly #idOf: (schema: JsonObject) => unknown;
  #needsOldIds = false;

  constructor(root: JsonObject, idOf = (schema: JsonObject): unknown => schema.$id) {
    this.#idOf = idOf;
    this.#named.set(ROOT_URI, root);
    this.#index(root, ROOT_URI);
    for (const schema of this.schemas) {
      if (typeof schema.$ref !== "string") continue;
      const { href, hash } = resolveUri(schema.$ref, this.#bases.get(schema) ?? ROOT_URI);
      const [uri = ""] = href.split("#");
      const [found, foundByOldId] = [this.#named, this.#oldNamed].map((named) =>
        /^(#\/|$)/.test(hash)
          ? valueAt(named.get(uri), fromPointer(decodeURIComponent(hash)))
          : named.get(href),
      );
      const target = found ?? foundByOldId;
      this.#needsOldIds ||= found === undefined && foundByOldId !== undefined;
      if (target !== undefined) this.#targets.set(schema, target);
      if (isObject(target) && !this.schemas.has(target)) this.#index(target, uri);
    }
  }

  get needsOldIds(): boolean {
    return this.#needsOldIds;
  }

  /** Undefined for a reference that leaves the document. */
  targetOf(schema: JsonObject): unknown {
    return this.#targets.get(schema);
  }

  /** Makes each `$ref` that has a target a pointer from this root. A target that is no longer in it goes under `$defs`. */
  relink(root: JsonObject, original: JsonObject): void {
    const paths = new Map<unknown, readonly string[]>();
    const place = (top: JsonObject, at: string[]): void => {
      for (const { schema, path } of walk(top, at)) if (!paths.has(schema)) paths.set(schema, path);
    };
    place(root, []);
    for (const schema of paths.keys() as Iterable<JsonObject>) {
      const target = this.targetOf(schema === root ? original : schema);
      if (!("$ref" in schema) || target === undefined) continue;
      if (!paths.has(target)) {
        const definitions = objectOf(root.$defs);
        spend(Object.keys(definitions).length);
        let name = `schema${paths.size}`;
        while (name in definitions) name += "_";
        root.$defs = { ...definitions, [name]: target };
        if (isObject(target)) place(target, ["$defs", name]);
        else paths.set(target, ["$defs", name]);
      }
      const pointer = toPointer(paths.get(target) ?? []);
      spend(stepsForText(pointer));
      schema.$ref = `#${encodeURI(pointer).replaceAll("#", "%23")}`;
    }
  }

  #index(top: JsonObject, topBase: string): void {
    for (const { schema, parent } of walk(top)) {
      let base = (parent && this.#bases.get(parent)) ?? topBase;
      const given = this.#idOf(schema);
      if (typeof schema.id === "string" && URL.canParse(schema.id, base))
        this.#oldNamed.set(resolveUri(schema.id, base).href.replace(/#$/, ""), schema);
      if (typeof given === "string") {
        const id = resolveUri(given, base).href.replace(/#$/, "");
        // An id such as "" or "#" would take the place of the schema around it.
        if (id !== base) this.#named.set(id, schema);
        base = id.replace(/#.*/, "");
      }
      if (typeof schema.$anchor === "string") this.#named.set(`${base}#${schema.$anchor}`, schema);
      this.#bases.set(schema, base);
      this.schemas.add(schema);
    }
  }
}

function resolveUri(uri: string, base: string): URL {
  spend(stepsForText(uri) + stepsForText(base));
  return new URL(uri, base);
}
