import { fromPointer, isObject, type JsonObject, toPointer, valueAt } from "../json/values.js";
import { objectOf, walk } from "./walk.js";

const ROOT_URI = "https://schema.invalid/root";

/** Where each `$ref` of a schema leads, held by identity so that the schema can be rearranged. */
export class References {
  /** Every subschema, with those that only a `$ref` reaches. */
  readonly schemas = new Set<JsonObject>();
  readonly #targets = new Map<JsonObject, unknown>();
  readonly #bases = new Map<JsonObject, string>();
  readonly #named = new Map<string, JsonObject>();

  constructor(root: JsonObject) {
    this.#named.set(ROOT_URI, root);
    this.#index(root, ROOT_URI);
    for (const schema of this.schemas) {
      if (typeof schema.$ref !== "string") continue;
      const { href, hash } = new URL(schema.$ref, this.#bases.get(schema));
      const [uri = ""] = href.split("#");
      const target = /^(#\/|$)/.test(hash)
        ? valueAt(this.#named.get(uri), fromPointer(decodeURIComponent(hash)))
        : this.#named.get(href);
      if (target !== undefined) this.#targets.set(schema, target);
      if (isObject(target) && !this.schemas.has(target)) this.#index(target, uri);
    }
  }

  /** Undefined for a reference that leaves the document. */
  targetOf(schema: JsonObject): unknown {
    return this.#targets.get(schema);
  }

  /** Makes each `$ref` a pointer from this root. A target that is no longer in it goes under `$defs`. */
  relink(root: JsonObject, original: JsonObject): void {
    const paths = new Map<unknown, readonly string[]>();
    const place = (top: JsonObject, at: string[]): void => {
      for (const { schema, path } of walk(top, at)) if (!paths.has(schema)) paths.set(schema, path);
    };
    place(root, []);
    for (const schema of paths.keys() as Iterable<JsonObject>) {
      if (!("$ref" in schema)) continue;
      const target = this.targetOf(schema === root ? original : schema) ?? true;
      if (!paths.has(target)) {
        const definitions = objectOf(root.$defs);
        let name = `schema${paths.size}`;
        while (name in definitions) name += "_";
        root.$defs = { ...definitions, [name]: target };
        if (isObject(target)) place(target, ["$defs", name]);
        else paths.set(target, ["$defs", name]);
      }
      schema.$ref = `#${encodeURI(toPointer(paths.get(target) ?? [])).replaceAll("#", "%23")}`;
    }
  }

  #index(top: JsonObject, topBase: string): void {
    for (const { schema, parent } of walk(top)) {
      let base = (parent && this.#bases.get(parent)) ?? topBase;
      if (typeof schema.$id === "string") {
        const id = new URL(schema.$id, base).href.replace(/#$/, "");
        this.#named.set(id, schema);
        base = id.replace(/#.*/, "");
      }
      if (typeof schema.$anchor === "string") this.#named.set(`${base}#${schema.$anchor}`, schema);
      this.#bases.set(schema, base);
      this.schemas.add(schema);
    }
  }
}
