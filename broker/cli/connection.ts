import type { Command } from "commander";
import { Code, TenonError } from "#sdk/errors";
import type { Channel } from "#sdk/wire/channel";
import { currentHome, operatorAddress } from "../home.js";
import { usageError } from "./failure.js";

interface ConnectionOptions {
  readonly address?: string;
  readonly token?: string;
}

/** Adds a subcommand that talks to a daemon. Its action reaches that through `withDaemon`. */
export function clientCommand(parent: Command, nameAndArguments: string): Command {
  return withConnectionOptions(parent.command(nameAndArguments));
}

/** Lets --address and --token stand before the command too. */
export function addConnectionOptions(program: Command): void {
  withConnectionOptions(program).hook("preAction", (_, command) => {
    const { address, token } = program.opts<ConnectionOptions>();
    if ((address ?? token) !== undefined && !command.options.some(({ long }) => long === "--address")) {
      throw usageError(`tenon ${command.name()} takes no --address or --token; it goes by TENON_HOME alone`);
    }
  });
}

function withConnectionOptions(command: Command): Command {
  return command
    .optionsGroup("Connection:")
    .option("--address <target>", "the gRPC target of another daemon (env: TENON_ADDRESS)")
    .option("--token <token>", "the token to present (env: TENON_TOKEN)")
    .optionsGroup("Options:");
}

/**
 * Runs `use` with a connection to the daemon that the command line names. Ctrl-C needs no handler:
 * the connection ends with the process, and the daemon cancels whatever was open on it.
 */
export async function withDaemon<Result>(
  command: Command,
  use: (daemon: Channel) => Promise<Result>,
): Promise<Result> {
  const { address, token } = connectionOf(command);
  const { Channel } = await import("#sdk/wire/channel");
  const daemon = new Channel(address || operatorAddress(currentHome()), { token });
  try {
    return await use(daemon);
  } catch (error) {
    throw explainTransportFailure(error, address);
  } finally {
    daemon.close();
  }
}

/** The daemon and the token that the command line or the environment names, if any. */
export function connectionOf(command: Command): ConnectionOptions {
  const options = command.optsWithGlobals<ConnectionOptions>();
  if (options.address === "") throw usageError("--address is empty");
  const address = options.address ?? process.env.TENON_ADDRESS;
  const token = (options.token ?? process.env.TENON_TOKEN)?.trim();
  if (options.token !== undefined && !token) throw usageError("--token is empty");
  if (token && !/^[!-~]+$/.test(token)) throw usageError("The token holds a character that no token has");
  return { address, token };
}

export const NO_DAEMON = "NO_DAEMON";

/** The broker gives each of its own errors a reason, so UNAVAILABLE without one comes from the transport. */
function explainTransportFailure(error: unknown, address: string | undefined): unknown {
  if (!(error instanceof TenonError) || error.code !== Code.Unavailable || error.reason) return error;
  if (!/No connection established|Name resolution failed|Failed to parse/.test(error.message)) {
    const message = `The connection to the daemon was lost (${error.message}). What was asked may have been done.`;
    return new TenonError(Code.Unavailable, message, { reason: "CONNECTION_LOST", cause: error });
  }
  const cause = /\bE[A-Z]{4,}\b/.exec(error.message)?.[0] ?? error.message;
  const message =
    !address && (cause === "ENOENT" || cause === "ECONNREFUSED")
      ? `No daemon is running in ${currentHome().root}. Start one with \`tenon start\`.`
      : `No daemon answers at ${address || operatorAddress(currentHome())} (${cause}). Check the address, or start one there with \`tenon start\`.`;
  return new TenonError(Code.Unavailable, message, { reason: NO_DAEMON, cause: error });
}
