import { createHash } from "node:crypto";
import { Cron } from "croner";
import { messageOf } from "#sdk/errors";
import type { YamlPath } from "../../base/config/yaml-problems.js";
import type { Requirement } from "../../base/expressions/cel-syntax.js";
import { stringifyExact } from "../../base/json/exact.js";
import { matchesPattern, SOURCE_PATTERN } from "../../base/names.js";
import { didYouMean } from "../../base/nearest.js";
import { requireThread } from "../../base/step-budget.js";
import { EVENT_TYPES } from "../../policy/events/visibility.js";
import type { TriggerEntry } from "./format.js";
import type { TemplateText } from "./template.js";
import { asCondition, type Template } from "./template.js";

const KINDS = ["schedule", "event", "webhook"] as const;

/** An entry under `on`, as plain data. */
export interface Trigger {
  /** It stays the same when the file is edited around it. */
  readonly key: string;
  /** Its place under `on`, from 1. */
  readonly number: number;
  readonly kind: (typeof KINDS)[number];
  readonly entry: Omit<TriggerEntry, "if" | "input">;
  readonly condition: TemplateText | undefined;
  /** Lets an event pass it by without its condition being evaluated. */
  readonly requirement: Requirement | undefined;
  readonly input: TemplateText;
}

interface FileReader {
  template(value: unknown, at: YamlPath): { text: TemplateText; compiled: Template };
  fault(at: YamlPath, message: string): void;
}

export function readTriggers(entries: readonly TriggerEntry[], reader: FileReader): Trigger[] {
  const seen = new Map<string, number>();
  return entries.map(({ if: test, input = {}, ...entry }, index) => {
    const at = (...path: YamlPath): YamlPath => ["on", index, ...path];
    const [kind = "webhook", other] = KINDS.filter((name) => name in entry);
    const { schedule, timezone, event } = entry;
    // Several may hear one event, and none must take over another's firings when that is deleted.
    const identity = stringifyExact({ kind, schedule, timezone, event, ...(event && { test, input }) });
    const alike = seen.get(identity) ?? 0;
    seen.set(identity, alike + 1);
    if (other || !(kind in entry)) reader.fault(at(), "a trigger has one of schedule, event and webhook");
    else if (kind === "webhook" && alike > 0)
      reader.fault(at(), "a workflow has one address, and so one webhook");
    for (const [key, message] of faultsOf(entry)) reader.fault(at(key), message);
    const condition = test === undefined ? undefined : reader.template(asCondition(test), at("if"));
    const [hole, more] = condition?.compiled.holes ?? [];
    return {
      key: createHash("sha256")
        .update(identity + alike)
        .digest("base64url")
        .slice(0, 16),
      number: index + 1,
      kind,
      entry,
      condition: condition?.text,
      requirement: more ? undefined : hole?.expression.requirement,
      input: reader.template(input, at("input")).text,
    };
  });
}

function* faultsOf({
  schedule,
  timezone = "UTC",
  event,
  stack,
}: Trigger["entry"]): Generator<[keyof TriggerEntry, string]> {
  if (event !== undefined && stack !== undefined)
    yield ["stack", "an event's run works on the event's stack"];
  if (event !== undefined && !isEventType(event)) {
    const hint =
      didYouMean(event, EVENT_TYPES) ||
      ". One that a plugin or client emits is written like plugin:shelf/finished";
    yield ["event", `there is no event "${event}"${hint}`];
  }
  if (schedule === undefined) return;
  // Loading a time zone, and looking for a date that never comes, take milliseconds.
  requireThread();
  try {
    new Intl.DateTimeFormat("en", { timeZone: timezone });
  } catch {
    yield ["timezone", `there is no time zone "${timezone}"; name one such as Europe/Berlin`];
    return;
  }
  try {
    // The library would take a text with a colon for one date.
    if (schedule.includes(":")) throw new Error("it has a colon");
    if (!new Cron(schedule, { timezone }).nextRun()) throw new Error("no date fits it");
  } catch (error) {
    yield [
      "schedule",
      `"${schedule}" is not a schedule such as "0 2 * * *": ${messageOf(error).replace(/^CronPattern: /, "")}`,
    ];
  }
}

function isEventType(pattern: string): boolean {
  const [, source = ""] = /^([^/]+)\/[\w.*-]+$/.exec(pattern) ?? [];
  return (
    source.includes("*") ||
    SOURCE_PATTERN.test(source) ||
    EVENT_TYPES.some((type) => matchesPattern(pattern, type))
  );
}
