/** What a terminal acts on instead of showing: controls but for tab and newline, and bidirectional overrides. */
const ACTIVE = /[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu;

/** Writes each of them as JSON would, so that inside a JSON string it keeps its meaning. */
export function spellOutControls(text: string): string {
  return text.replace(ACTIVE, unicodeEscape);
}

export function unicodeEscape(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}
