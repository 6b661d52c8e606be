import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Command } from "commander";
import { ConsoleService, ConsoleSessionSchema } from "#gen/console";
import { currentHome } from "../../base/home/home.js";
import { runningDaemon } from "../../base/home/pid-file.js";
import { within } from "../../base/waiting.js";
import { usageError } from "../terminal/failure.js";
import { type JsonOption, jsonOption, printMessages } from "../terminal/json.js";
import { formatTime, note, print, printTable } from "../terminal/output.js";
import { clientCommand, connectionOf, withDaemon } from "./connection.js";
import { ensureDaemon } from "./ensure-daemon.js";
import { readPages } from "./lookup.js";

/** An opener that finds no browser fails at once. One that is itself the browser runs on. */
const OPENER_WAIT_MS = 1000;

export function addCommands(program: Command): void {
  const group = clientCommand(program, "console")
    .description("open the console in a browser, and print a link that signs in once")
    .option("--no-open", "only print the link")
    .action(async ({ open }: { open: boolean }, command: Command) => {
      const { address, token } = connectionOf(command);
      if (!address && !token) {
        if (!runningDaemon(currentHome())) note("Starting the daemon. `tenon stop` ends it.");
        await ensureDaemon(currentHome());
      }
      const link = await withDaemon(command, (daemon) => daemon.stub(ConsoleService).createConsoleLink({}));
      await print(link.url);
      note(`The link signs in once, as the operator, until ${formatTime(link.expiresAt)}.`);
      if (open && !(await openInBrowser(link.url)))
        note("No browser could be opened, so open the link yourself.");
    });

  clientCommand(group, "sessions")
    .description("list who is signed in")
    .addOption(jsonOption())
    .action(async ({ json }: JsonOption, command: Command) => {
      const { items } = await withDaemon(command, (daemon) =>
        readPages(daemon.stub(ConsoleService).listConsoleSessions, (page) => page.sessions),
      );
      if (json) return printMessages(ConsoleSessionSchema, items);
      return printTable({
        headings: ["ID", "PRINCIPAL", "TOKEN", "CREATED", "EXPIRES"],
        rows: items.map(({ id, principal, tokenId, createdAt, expiresAt }) => [
          id,
          principal,
          tokenId,
          formatTime(createdAt),
          formatTime(expiresAt),
        ]),
        whenEmpty: "Nobody is signed in to the console.",
      });
    });

  clientCommand(group, "end [id]")
    .description("end a session, with its open calls")
    .option("--all", "end every session, and the links that are not yet used")
    .action(async (id: string | undefined, { all }: { all?: true }, command: Command) => {
      if (Boolean(id) === Boolean(all)) throw usageError("Give either a session's id or --all");
      const which = id ? ({ case: "id", value: id } as const) : ({ case: "all", value: true } as const);
      const { ids } = await withDaemon(command, (daemon) =>
        daemon.stub(ConsoleService).endConsoleSessions({ which }),
      );
      await print(ids.map((each) => `Ended ${each}`).join("\n") || "Nobody is signed in to the console.");
    });
}

/** False if that is known to have failed. */
async function openInBrowser(url: string): Promise<boolean> {
  const opener = process.env.BROWSER || (process.platform === "darwin" ? "open" : "xdg-open");
  const child = spawn(opener, [url], { stdio: "ignore", detached: true });
  const succeeded = once(child, "exit").then(
    ([code]) => code === 0,
    () => false,
  );
  const outcome = await within(OPENER_WAIT_MS, succeeded);
  child.unref();
  return outcome ?? true;
}
