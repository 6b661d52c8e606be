import { createContext, use } from "react";
import type { JsonObject } from "../../../../../broker/base/json/values.js";
import type { Link } from "../model/links.js";
import type { Problem } from "../model/problems.js";

/** What the builder's forms work on. */
export interface Editor {
  readonly file: JsonObject;
  readonly links: readonly Link[];
  readonly problems: readonly Problem[];
  /** Edits that follow each other with the same `field` are undone together. */
  edit(change: (file: JsonObject) => JsonObject, field?: string): void;
}

export const EditorContext = createContext<Editor | undefined>(undefined);

export function useEditor(): Editor {
  const editor = use(EditorContext);
  if (!editor) throw new Error("It is used outside the builder");
  return editor;
}
