// The text that is being edited, which is the only state of a workflow in the builder, with its history.
import type { JsonObject } from "../../../../../broker/base/json/values.js";
import { readFile } from "./yaml-reader.js";
import { writeFile } from "./yaml-writer.js";

export interface Stored {
  readonly text: string;
  /** Empty for a workflow that was never saved. */
  readonly revision: string;
}

export interface Draft {
  readonly text: string;
  /** The values of the last text that could be read. */
  readonly file: JsonObject;
  readonly isReadable: boolean;
  /** What the edits began from. */
  readonly base: Stored;
  readonly past: readonly string[];
  readonly future: readonly string[];
  /** Where the last edit was typed. Typing on in one place is undone as a whole. */
  readonly field?: string | undefined;
}

export type DraftAction =
  | { readonly type: "typed"; readonly text: string }
  | { readonly type: "edited"; change(file: JsonObject): JsonObject; readonly field?: string | undefined }
  | { readonly type: "undone" | "redone" }
  /** "seen" is a text found on the daemon, which replaces only a draft that has no changes. */
  | { readonly type: "saved" | "loaded" | "seen"; readonly stored: Stored };

const MAX_UNDO = 100;

export function draftOf({ text: given, revision }: Stored): Draft {
  // The editor knows only one kind of line break, and would show a byte order mark as a character.
  const text = given.replace(/^\uFEFF/, "").replace(/\r\n?/g, "\n");
  return { ...read(text, {}), base: { text, revision }, past: [], future: [] };
}

export function isUnsaved({ text, base }: Draft): boolean {
  return text !== base.text;
}

export function reduceDraft(draft: Draft, action: DraftAction): Draft {
  const { text, file, past, future } = draft;
  switch (action.type) {
    case "typed":
      return changed(draft, action.text, "yaml");
    case "edited":
      return draft.isReadable ? changed(draft, writeFile(text, action.change(file)), action.field) : draft;
    case "undone":
      return moved(draft, past.at(-1), { past: past.slice(0, -1), future: [...future, text] });
    case "redone":
      return moved(draft, future.at(-1), { past: [...past, text], future: future.slice(0, -1) });
    case "saved":
      return { ...draft, base: action.stored, field: undefined };
    case "loaded":
      return changed({ ...draft, base: draftOf(action.stored).base }, draftOf(action.stored).text, undefined);
    case "seen":
      return isUnsaved(draft) || action.stored.revision === draft.base.revision
        ? draft
        : draftOf(action.stored);
  }
}

function read(text: string, lastFile: JsonObject): Pick<Draft, "text" | "file" | "isReadable"> {
  const file = readFile(text);
  return { text, file: file ?? lastFile, isReadable: file !== undefined };
}

function changed(draft: Draft, text: string, field: string | undefined): Draft {
  if (text === draft.text) return draft;
  const past = field && field === draft.field ? draft.past : [...draft.past, draft.text].slice(-MAX_UNDO);
  return { ...draft, ...read(text, draft.file), past, future: [], field };
}

function moved(draft: Draft, text: string | undefined, history: Pick<Draft, "past" | "future">): Draft {
  return text === undefined ? draft : { ...draft, ...read(text, draft.file), ...history, field: undefined };
}
