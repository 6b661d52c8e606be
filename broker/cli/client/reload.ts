import type { Command } from "commander";
import { AdminService, ReloadConfigResponseSchema } from "#gen/admin";
import { brokerError } from "../../base/errors.js";
import { type JsonOption, jsonOption, printMessage } from "../terminal/json.js";
import { print } from "../terminal/output.js";
import { clientCommand, withDaemon } from "./connection.js";

export function addCommands(program: Command): void {
  clientCommand(program, "reload")
    .description("apply config.yaml to the running daemon, with no call dropped")
    .addOption(jsonOption())
    .action(async ({ json }: JsonOption, command: Command) => {
      const response = await withDaemon(command, (daemon) => daemon.stub(AdminService).reloadConfig({}));
      const { applied, needRestart, failures } = response;
      if (json) await printMessage(ReloadConfigResponseSchema, response);
      else {
        await print(applied.length > 0 ? `Applied ${applied.join(", ")}` : "Applied no change");
        if (needRestart.length > 0) await print(`These need "tenon restart": ${needRestart.join(", ")}`);
      }
      if (failures.length > 0)
        throw brokerError(
          "INVALID_CONFIG",
          `Some plugins did not take their new settings:\n${failures.join("\n")}`,
        );
    });
}
