import { unicodeEscape } from "../../base/controls.js";

/** The ways in which a secret turns up when a plugin prints it as it is, or inside JSON, a literal or a URL. */
export function spellingsOf(secret: string): string[] {
  // Logs are masked by the line, and a header's scheme is often left out.
  const parts = [secret, secret.replace(/^(Bearer|Basic) /i, ""), ...secret.split(/\r?\n/)];
  const plain = [...new Set([...parts, ...parts.map((part) => part.trim())])].filter(isWorthMasking);
  const escaped = new Set(
    plain.flatMap((text) => [text, ...inJson(text), ...inLiteral(text), ...inUrl(text)]),
  );
  // A message that quotes JSON is often put in JSON itself.
  return [...escaped].flatMap((text) => [text, ...inJson(text)]);
}

/** Masking anything shorter would garble ordinary text, and show the secret by where it did. */
function isWorthMasking(text: string): boolean {
  return text.length >= 4;
}

/** As JavaScript, Python, Go and PHP write it. */
function inJson(text: string): string[] {
  const json = JSON.stringify(text).slice(1, -1);
  const ascii = json.replace(/[^ -~]/g, unicodeEscape);
  return [json, ascii, json.replace(/[<>&\u2028\u2029]/g, unicodeEscape), ascii.replaceAll("/", "\\/")];
}

/** As Python's repr and Node's inspect write it. */
function inLiteral(text: string): string[] {
  const bare = JSON.stringify(text).slice(1, -1).replaceAll('\\"', '"');
  return [bare, bare.replaceAll("'", "\\'")];
}

function inUrl(text: string): string[] {
  const inQuery = new URLSearchParams({ "": text }).toString().slice(1);
  // Half a surrogate pair has no encoding.
  return [inQuery, encodeURIComponent(Buffer.from(text).toString())];
}
