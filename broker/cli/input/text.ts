import { readFile } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import { messageOf } from "#sdk/errors";
import { usageError } from "../failure.js";

/** A file's UTF-8 text without its BOM. The path "-" is stdin. */
export async function readText(path: string): Promise<string> {
  try {
    const bytes = await (path === "-" ? buffer(process.stdin) : readFile(path));
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch (error) {
    throw usageError(`Cannot read ${sourceName(path)}: ${messageOf(error)}`);
  }
}

export function sourceName(path: string): string {
  return path === "-" ? "standard input" : path;
}
