import { timestampDate } from "@bufbuild/protobuf/wkt";
import type { Command } from "commander";
import ms from "ms";
import { AdminService, type GetStatusResponse, GetStatusResponseSchema } from "#gen/admin";
import { parseExact, stringifyExact } from "../../json/exact.js";
import { clientCommand, withDaemon } from "../connection.js";
import { type JsonOption, jsonOption, printMessage } from "../json-output.js";
import { print, printFields } from "../output.js";
import { printPlugins } from "../plugin-view.js";
import { oneLine } from "../printable.js";

export function addStatusCommand(program: Command): void {
  clientCommand(program, "status")
    .description("show the daemon, and each plugin's state and health")
    .addOption(jsonOption())
    .action(async ({ json }: JsonOption, command: Command) => {
      const status = await withDaemon(command, (daemon) => daemon.stub(AdminService).getStatus({}));
      await (json ? printMessage(GetStatusResponseSchema, status) : printStatus(status));
    });
}

async function printStatus(status: GetStatusResponse): Promise<void> {
  const { version, protocolVersion, pid, startedAt, plugins, warnings } = status;
  await printFields({
    Daemon: `tenon ${version}, protocol ${protocolVersion}, pid ${pid}`,
    Uptime: startedAt && ms(Math.max(0, Date.now() - timestampDate(startedAt).getTime()), { long: true }),
    Home: status.home,
    Core: status.coreId,
    Stack: status.activeStackId ?? "none is active",
  });
  await print("");
  await printPlugins(plugins);
  const reports = plugins.flatMap(({ name, statusJson }) => {
    const report = stringifyExact(parseExact(statusJson || "{}"));
    return report === "{}" ? [] : [oneLine(`${name} reports ${report}`)];
  });
  const remarks = [...reports, ...warnings.map((warning) => `warning: ${warning}`)];
  if (remarks.length > 0) await print(`\n${remarks.join("\n")}`);
}
