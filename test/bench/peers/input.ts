/** An object whose JSON has so many bytes. A quarter of them are short strings in a list, and the rest one text. */
export function inputOf(bytes: number): object {
  const tags = Array.from({ length: Math.floor(bytes / 4 / 12) }, (_, n) => `tag${`${n}`.padStart(6, "0")}`);
  const frame = { id: 42, tags, text: "" };
  return { ...frame, text: "".padEnd(bytes - JSON.stringify(frame).length, "Call me Ishmael. ") };
}

/** A driver sends `data` as its language's bytes. */
export function binaryInputOf(bytes: number): { data: string } {
  return { data: Buffer.from(Uint8Array.from({ length: bytes }, (_, n) => n % 251)).toString("base64") };
}
