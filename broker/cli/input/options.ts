import { type Timestamp, timestampFromMs } from "@bufbuild/protobuf/wkt";
import { InvalidArgumentError, Option } from "commander";
import ms from "ms";
import type { TenonError } from "#sdk/errors";
import { brokerError } from "../../base/errors.js";

// The options that several commands share, and the parsers that commander calls for their values.

const MAX_UINT32 = 2 ** 32 - 1;

export function parseCount(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= MAX_UINT32) return Number(text);
  throw new InvalidArgumentError(`Give a whole number from 0 to ${MAX_UINT32}.`);
}

/** A limit of 0 would look as if nothing had been found. */
export function parseLimit(text: string): number {
  if (/^0*[1-9]\d*$/.test(text)) return Math.min(Number(text), MAX_UINT32);
  throw new InvalidArgumentError("Give a whole number, 1 or more.");
}

/** A bare number is refused, since some would mean seconds by it and others milliseconds. */
function millisecondsIn(text: string): number {
  return /[a-z]$/i.test(text) ? Math.ceil(ms(text as ms.StringValue)) : Number.NaN;
}

export function parseLifetimeMs(text: string): number {
  const lifetime = millisecondsIn(text);
  if (lifetime > 0 && lifetime <= ms("100y")) return lifetime;
  throw new InvalidArgumentError("Give a time with its unit, such as 12h, 30d or 1y, of at most 100 years.");
}

export function parseDurationMs(text: string): number {
  const duration = millisecondsIn(text);
  if (duration > 0 && duration <= MAX_UINT32) return duration;
  throw new InvalidArgumentError("Give a time with its unit, such as 500ms, 30s or 5m, of at most 49 days.");
}

export function parseScore(text: string): number {
  if (/^(\d+\.?\d*|\.\d+)$/.test(text) && Number(text) <= 1) return Number(text);
  throw new InvalidArgumentError("Give a number from 0 to 1, such as 0.8.");
}

/** For an option that can be repeated, or given a list with commas. */
export function parseList(text: string, earlier: readonly string[] = []): string[] {
  return [...earlier, ...text.split(",").map((item) => item.trim())];
}

/** For an option that may be given several times. */
export function repeated(text: string, earlier: readonly string[] = []): string[] {
  return [...earlier, text];
}

export interface StackOption {
  readonly stack?: string;
}

export function stackOption(): Option {
  return new Option("--stack <name>", "the stack to work on, instead of the active one");
}

/** The daemon ignores a write when there is no stack, but a person who typed it needs to be told. */
export function noStackError(): TenonError {
  const message =
    "No stack is active, so nothing was changed. Name one with --stack, or run `tenon stack use`.";
  return brokerError("NO_STACK", message);
}

export interface DistrustedOption {
  readonly includeDistrusted?: boolean;
}

export function distrustedOption(): Option {
  return new Option("--include-distrusted", "also what distrusted sources wrote");
}

const ISO_TIME = /^(\d{4}-\d\d-\d\d)(T\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d))?$/;

/** A bare name would match nothing, and look as if it had done nothing. */
export function parsePrincipal(text: string): string {
  if (/^(operator|(client|plugin|trigger):[a-z0-9_-]+)$/.test(text)) return text;
  throw new InvalidArgumentError("Give operator, client:NAME or plugin:NAME.");
}

export function parseTime(text: string): Timestamp {
  if (/^[\d.]+ ?[a-z]+$/i.test(text)) return timestampFromMs(Date.now() - parseLifetimeMs(text));
  const day = ISO_TIME.exec(text)?.[1];
  const time = Date.parse(text);
  // Date.parse takes 30 February for a day in March.
  if (day && !Number.isNaN(time) && new Date(day).toISOString().startsWith(day)) return timestampFromMs(time);
  throw new InvalidArgumentError("Give an age such as 2h, a date such as 2030-01-31, or 2030-01-31T12:00Z.");
}
