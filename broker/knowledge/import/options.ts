import { encodingOf, isKnownEncoding } from "#decode";
import { type Format, optionsFor } from "../../base/document-formats.js";
import { rejectFields } from "../../base/schemas/fields.js";
import { unreadable } from "./errors.js";

/** What a caller says about a file, to settle what the file itself leaves open. */
export interface ReadOptions {
  readonly delimiter?: string | undefined;
  /** Counted from 1. Zero means that the table has no header. */
  readonly headerRow?: number | undefined;
  readonly encoding?: string | undefined;
}

/** Refuses an option that is wrong, or that would have no effect on this format. */
export function checkOptions(name: string, format: Format, options: ReadOptions): void {
  const { delimiter, headerRow, encoding } = options;
  rejectFields({
    delimiter:
      delimiter !== undefined &&
      !/^[^"\r\n\0]$/u.test(delimiter) &&
      "must be one character, and not a quotation mark or a line break",
    encoding:
      encoding !== undefined &&
      !isKnownEncoding(encoding) &&
      "is not a known encoding, such as windows-1252, shift_jis or utf-16le",
  });
  const applies = optionsFor(format);
  const misfit =
    (delimiter !== undefined && !applies.delimiter && "--delimiter") ||
    (headerRow !== undefined && !applies.headerRow && "--header-row") ||
    // The SDKs send "utf-8" with every string, since they do not know its format.
    (encoding !== undefined && encoding !== "utf-8" && !applies.encoding && "--encoding");
  if (misfit) throw unreadable(name, `${misfit} does not apply to the format ${format}`);
}

/** Names an option that asks for the file to be read otherwise than it was. `start` is its first block. */
export function changedOption(
  asked: ReadOptions,
  earlier: ReadOptions,
  { format, start }: { format: Format; start: Uint8Array },
): string | undefined {
  if (asked.delimiter !== undefined && asked.delimiter !== earlier.delimiter) return "--delimiter";
  if (asked.headerRow !== undefined && asked.headerRow !== earlier.headerRow) return "--header-row";
  // An SDK says this of every string, and bytes that are UTF-8 were read so unless another encoding was given.
  if (asked.encoding === "utf-8" && earlier.encoding === undefined) return undefined;
  const used = ({ encoding }: ReadOptions): string =>
    encodingOf(start, { encoding, isMarkup: format === "html" });
  return asked.encoding !== undefined && used(asked) !== used(earlier) ? "--encoding" : undefined;
}
