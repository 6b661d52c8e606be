import { unicodeEscape } from "../../../broker/base/controls.js";

/**
 * A character that a reader would miss or misread: a control, a mark of direction, one without width or glyph,
 * a space that is not the plain one, or an accent piled so high that it covers other lines.
 */
export const HIDDEN =
  /(?![ \n])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800\ufffc\u{1d159}]|\p{M}(?<=\p{M}{4})/gu;

/** Escapes each as JSON would, so that it keeps its meaning inside a JSON string. */
export function spellOutHidden(text: string): string {
  return text.replace(HIDDEN, (character) => character.split("").map(unicodeEscape).join(""));
}
