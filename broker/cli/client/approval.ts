import type { Command } from "commander";
import { type Approval, ApprovalSchema, ApprovalService } from "#gen/approvals";
import { type JsonOption, jsonOption, printJsonText, printMessage, printMessages } from "../terminal/json.js";
import { formatTime, print, printFields, printTable } from "../terminal/output.js";
import { clientCommand, withDaemon } from "./connection.js";
import { readPages } from "./lookup.js";

const ID = "as `tenon approval list` shows it";
const MAX_LISTED_LENGTH = 200;

export function addCommands(program: Command): void {
  const approval = program.command("approval").description("decide on the calls that a rule holds");

  clientCommand(approval, "list")
    .description("list the calls that wait, the oldest first")
    .addOption(jsonOption())
    .action(async ({ json }: JsonOption, command: Command) => {
      const { items } = await withDaemon(command, (daemon) =>
        readPages(daemon.stub(ApprovalService).listApprovals, (page) => page.approvals),
      );
      if (json) return printMessages(ApprovalSchema, items);
      await printTable({
        headings: ["ID", "TOOL", "CALLER", "ASKED", "INPUT"],
        rows: items.map((item) => [
          item.id,
          item.tool,
          item.caller,
          formatTime(item.requestedAt),
          briefInput(item),
        ]),
        whenEmpty: "No call waits for approval.",
      });
    });
  clientCommand(approval, "show")
    .description("show a call that waits, with all of its input")
    .argument("<id>", ID)
    .addOption(jsonOption())
    .action(async (id: string, { json }: JsonOption, command: Command) => {
      const found = await withDaemon(command, (daemon) => daemon.stub(ApprovalService).getApproval({ id }));
      if (json) return printMessage(ApprovalSchema, found);
      await printFields({
        Tool: found.tool,
        Caller: found.caller,
        Chain: found.chain.join(", ") || undefined,
        Rule: `${found.rule}${found.reason && `: ${found.reason}`}`,
        Stack: found.stackId,
        Operation: found.operationId || undefined,
        Asked: formatTime(found.requestedAt),
        Expires: formatTime(found.expiresAt),
      });
      await printJsonText(found.inputJson);
    });
  clientCommand(approval, "approve")
    .description("let the call run, once")
    .argument("<id>", ID)
    .action(async (id: string, _, command: Command) => {
      const { tool, caller } = await withDaemon(command, (daemon) =>
        daemon.stub(ApprovalService).approveCall({ id }),
      );
      await print(`Approved the call of ${tool} by ${caller}`);
    });
  clientCommand(approval, "deny")
    .description("make the call fail")
    .argument("<id>", ID)
    .option("--reason <text>", "what to tell the caller")
    .action(async (id: string, { reason }: { reason?: string }, command: Command) => {
      const { tool, caller } = await withDaemon(command, (daemon) =>
        daemon.stub(ApprovalService).denyCall({ id, reason }),
      );
      await print(`Denied the call of ${tool} by ${caller}`);
    });
}

function briefInput({ inputJson }: Approval): string {
  const isWhole = inputJson !== "" && inputJson.length <= MAX_LISTED_LENGTH;
  return isWhole ? inputJson : `${inputJson.slice(0, MAX_LISTED_LENGTH)}… (see "tenon approval show")`;
}
