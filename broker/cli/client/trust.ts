import type { Command } from "commander";
import { SourceScoresSchema, type TrustAssessment, TrustAssessmentSchema, TrustService } from "#gen/trust";
import { allPages } from "#sdk/services/pages";
import {
  type DistrustedOption,
  distrustedOption,
  noStackError,
  parseScore,
  type StackOption,
  stackOption,
} from "../input/options.js";
import { type JsonOption, jsonOption, printMessages } from "../terminal/json.js";
import { formatTime, note, print, printTable } from "../terminal/output.js";
import { clientCommand, withDaemon } from "./connection.js";
import { readPages } from "./lookup.js";
import { addReviewCommands } from "./trust-review.js";

interface SetOptions extends StackOption {
  readonly evidence?: string;
}

interface GetOptions extends StackOption, JsonOption {}

interface HistoryOptions extends GetOptions, DistrustedOption {}

const ENTITY = "plugin:NAME, client:NAME, or anything in the world";

export function addCommands(program: Command): void {
  const trust = program.command("trust").description("set and read how far an entity is trusted");

  clientCommand(trust, "set")
    .description("assess an entity in one domain")
    .argument("<entity>", ENTITY)
    .argument("<domain>", "such as general, memory or a tool's namespace")
    .argument("<score>", "from 0 to 1", parseScore)
    .option("--evidence <text>", "what the score rests on")
    .addOption(stackOption())
    .action(async (entity: string, domain: string, score: number, options: SetOptions, command: Command) => {
      const request = { entity, domain, score, evidence: options.evidence, stackId: options.stack };
      const { id, warnings } = await withDaemon(command, (daemon) =>
        daemon.stub(TrustService).setTrust(request),
      );
      if (id === undefined) throw noStackError();
      await print(`Set the trust in ${entity} to ${score} for ${domain || "general"}`);
      for (const warning of warnings) note(`warning: ${warning}`);
    });

  clientCommand(trust, "list")
    .description("list every plugin, client and trigger with its scores")
    .addOption(jsonOption())
    .action(async ({ json }: JsonOption, command: Command) => {
      const { items } = await withDaemon(command, (daemon) =>
        readPages(daemon.stub(TrustService).listSources, (page) => page.sources),
      );
      if (json) return printMessages(SourceScoresSchema, items);
      await printTable({
        headings: ["SOURCE", "GENERAL", "MEMORY", "OTHER DOMAINS"],
        rows: items.map(({ source, distrusted, scores: { general, memory, ...others } }) => [
          source,
          `${general}`,
          distrusted ? `${memory} (distrusted)` : `${memory}`,
          Object.entries(others)
            .map((entry) => entry.join(" "))
            .join(", "),
        ]),
        whenEmpty: "There is no source but the operator.",
      });
    });

  readCommand(trust, "get")
    .description("show an entity's scores")
    .action(async (entity: string, domain: string | undefined, options: GetOptions, command: Command) => {
      const { assessments } = await withDaemon(command, (daemon) =>
        daemon.stub(TrustService).getTrust({ entity, domain, stackId: options.stack }),
      );
      await printAssessments(entity, assessments, options);
    });

  readCommand(trust, "history")
    .description("show every assessment of an entity, newest first")
    .addOption(distrustedOption())
    .action(async (entity: string, domain: string | undefined, options: HistoryOptions, command: Command) => {
      const request = {
        entity,
        domain,
        stackId: options.stack,
        includeDistrusted: options.includeDistrusted,
      };
      const assessments = await withDaemon(command, (daemon) =>
        allPages(
          (pageToken) => daemon.stub(TrustService).getTrustHistory({ ...request, pageToken }),
          (page) => page.assessments,
        ),
      );
      await printAssessments(entity, assessments, options);
    });

  addReviewCommands(trust);
}

function readCommand(trust: Command, name: string): Command {
  return clientCommand(trust, name)
    .argument("<entity>", ENTITY)
    .argument("[domain]", "only this domain")
    .addOption(stackOption())
    .addOption(jsonOption());
}

function printAssessments(
  entity: string,
  assessments: readonly TrustAssessment[],
  { json }: JsonOption,
): Promise<void> {
  if (json) return printMessages(TrustAssessmentSchema, assessments);
  return printTable({
    headings: ["DOMAIN", "SCORE", "SOURCE", "UPDATED", "EVIDENCE"],
    rows: assessments.map(({ domain, score, source, updatedAt, evidence }) => [
      domain,
      `${score}`,
      source,
      formatTime(updatedAt),
      evidence ?? "",
    ]),
    whenEmpty: `No assessment of ${entity} was found.`,
  });
}
