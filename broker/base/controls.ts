/**
 * The characters that a terminal acts on: control characters other than tab and newline, and bidirectional
 * overrides.
 */
const ACTIVE = /[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu;

/** Escapes each such character as JSON would, so that it keeps its meaning inside a JSON string. */
export function spellOutControls(text: string): string {
  return text.replace(ACTIVE, unicodeEscape);
}

export function unicodeEscape(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}
