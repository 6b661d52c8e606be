import type { Command } from "commander";
import { type TrustAssessment, TrustAssessmentSchema, TrustService } from "#gen/trust";
import { Code, TenonError } from "#sdk/errors";
import { clientCommand, withDaemon } from "../connection.js";
import { parseScore } from "../input/parsers.js";
import { type StackOption, stackOption } from "../input/stack-option.js";
import { type JsonOption, jsonOption, printMessages } from "../json-output.js";
import { formatTime, print, printTable } from "../output.js";

interface SetOptions extends StackOption {
  readonly evidence?: string;
}

interface GetOptions extends StackOption, JsonOption {}

const ENTITY = "plugin:NAME, client:NAME, or anything in the world";

export function addTrustCommands(program: Command): void {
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
      const { id } = await withDaemon(command, (daemon) => daemon.stub(TrustService).setTrust(request));
      if (id === undefined) {
        const message = "No stack is active, so nothing was stored. Name one with --stack.";
        throw new TenonError(Code.FailedPrecondition, message, { reason: "NO_STACK" });
      }
      await print(`Set the trust in ${entity} to ${score} for ${domain || "general"}`);
    });

  clientCommand(trust, "get")
    .description("show an entity's scores")
    .argument("<entity>", ENTITY)
    .argument("[domain]", "only this domain")
    .addOption(stackOption())
    .addOption(jsonOption())
    .action(async (entity: string, domain: string | undefined, options: GetOptions, command: Command) => {
      const { assessments } = await withDaemon(command, (daemon) =>
        daemon.stub(TrustService).getTrust({ entity, domain, stackId: options.stack }),
      );
      if (options.json) await printMessages(TrustAssessmentSchema, assessments);
      else await printAssessments(entity, assessments);
    });
}

function printAssessments(entity: string, assessments: readonly TrustAssessment[]): Promise<void> {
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
