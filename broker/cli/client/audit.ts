import type { Timestamp } from "@bufbuild/protobuf/wkt";
import { type Command, InvalidArgumentError } from "commander";
import { AuditKind, type AuditRecord, AuditRecordSchema, AuditService } from "#gen/audit";
import { parseLimit, parseList, parsePrincipal, parseTime } from "../input/options.js";
import { type JsonOption, jsonOption, printMessages } from "../terminal/json.js";
import { formatTime, note, printTable } from "../terminal/output.js";
import { clientCommand, withDaemon } from "./connection.js";
import { readPages } from "./lookup.js";

interface AuditOptions extends JsonOption {
  readonly since?: Timestamp;
  readonly until?: Timestamp;
  readonly principal?: string;
  readonly kind?: AuditKind[];
  readonly limit: number;
}

const KINDS = [AuditKind.ADMIN, AuditKind.TRUST, AuditKind.REFUSAL];

export function addCommands(program: Command): void {
  clientCommand(program, "audit")
    .description("list administrative acts, trust changes and refusals, the latest last")
    .option("--since <time>", "from this time on: 2h (ago), 2030-01-31 or 2030-01-31T12:00Z", parseTime)
    .option("--until <time>", "before this time", parseTime)
    .option("--principal <id>", "only by operator, client:NAME or plugin:NAME", parsePrincipal)
    .option("--kind <list>", `only some of ${KINDS.map(nameOf).join(", ")}`, parseKinds)
    .option("-n, --limit <count>", "how many of the latest records to show", parseLimit, 100)
    .addOption(jsonOption())
    .action(async ({ json, limit, kind, since, until, principal }: AuditOptions, command: Command) => {
      const filter = { since, until, principal, kinds: kind };
      const { items: records, next } = await withDaemon(command, (daemon) =>
        readPages(
          (page) => daemon.stub(AuditService).listAuditRecords({ ...filter, ...page }),
          (page) => page.records,
          { limit },
        ),
      );
      records.reverse();
      if (next) note("There are earlier records; raise --limit to see them.");
      await (json ? printMessages(AuditRecordSchema, records) : printRecords(records));
    });
}

function printRecords(records: readonly AuditRecord[]): Promise<void> {
  return printTable({
    headings: ["TIME", "KIND", "PRINCIPAL", "ACTION", "OUTCOME", "COUNT", "DETAILS"],
    rows: records.map(({ time, kind, principal, action, outcome, count, details }) => [
      ...[formatTime(time), nameOf(kind), principal, action, outcome, String(count)],
      Object.entries(details)
        .map(([key, value]) => `${key}=${/[\s"=]/.test(value) ? JSON.stringify(value) : value}`)
        .join(" "),
    ]),
    whenEmpty: "There are no such records.",
  });
}

function nameOf(kind: AuditKind): string {
  return (AuditKind[kind] ?? "unknown").toLowerCase();
}

function parseKinds(text: string, earlier: readonly AuditKind[] = []): AuditKind[] {
  const kinds = parseList(text.toLowerCase()).map((name) => {
    const kind = KINDS.find((kind) => nameOf(kind) === name);
    if (kind === undefined) throw new InvalidArgumentError(`Give some of ${KINDS.map(nameOf).join(", ")}.`);
    return kind;
  });
  return [...earlier, ...kinds];
}
