import type { Command } from "commander";
import { Code, TenonError } from "#sdk/errors";
import type { Channel } from "#sdk/wire/channel";
import type { TlsFiles } from "#sdk/wire/target";
import { brokerError } from "../../base/errors.js";
import { currentHome, operatorAddress } from "../../base/home/home.js";
import { usageError } from "../terminal/failure.js";

interface ConnectionOptions {
  readonly address?: string;
  readonly token?: string;
  readonly tlsCa?: string;
  readonly tlsCert?: string;
  readonly tlsKey?: string;
}

interface Connection {
  readonly address: string | undefined;
  readonly token: string | undefined;
  readonly tls: TlsFiles;
}

/** Adds a subcommand that talks to a daemon. Its action reaches that through `withDaemon`. */
export function clientCommand(parent: Command, nameAndArguments: string): Command {
  return withConnectionOptions(parent.command(nameAndArguments));
}

/** Lets --address and --token stand before the command too. */
export function addConnectionOptions(program: Command): void {
  withConnectionOptions(program).hook("preAction", (_, command) => {
    if (command.options.some(({ long }) => long === "--address")) return;
    const { address, token, tlsCa, tlsCert, tlsKey } = program.opts<ConnectionOptions>();
    if ((tlsCa ?? tlsCert ?? tlsKey) !== undefined) {
      throw usageError(
        `tenon ${command.name()} takes no --tls options; a daemon's own TLS is set in config.yaml`,
      );
    }
    if ((address ?? token) !== undefined) {
      throw usageError(`tenon ${command.name()} takes no --address or --token; it goes by TENON_HOME alone`);
    }
  });
}

function withConnectionOptions(command: Command): Command {
  return command
    .optionsGroup("Connection:")
    .option("--address <target>", "another daemon: a gRPC target, or tls://HOST:PORT (env: TENON_ADDRESS)")
    .option("--token <token>", "the token to present (env: TENON_TOKEN)")
    .option("--tls-ca <file>", "who signed the daemon's certificate (env: TENON_TLS_CA)")
    .option("--tls-cert <file>", "the client certificate to present (env: TENON_TLS_CERT)")
    .option("--tls-key <file>", "its private key (env: TENON_TLS_KEY)")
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
  const { address, token, tls } = connectionOf(command);
  const { Channel } = await import("#sdk/wire/channel");
  const daemon = new Channel(address || operatorAddress(currentHome()), { token, tls });
  try {
    return await use(daemon);
  } catch (error) {
    const { proxyVariableFor } = await import("#sdk/wire/target");
    throw explainTransportFailure(error, address, address && proxyVariableFor(address));
  } finally {
    daemon.close();
  }
}

/** The daemon and the token that the command line or the environment names, if any. */
export function connectionOf(command: Command): Connection {
  const options = command.optsWithGlobals<ConnectionOptions>();
  if (options.address === "") throw usageError("--address is empty");
  const address = options.address ?? process.env.TENON_ADDRESS;
  const token = (options.token ?? process.env.TENON_TOKEN)?.trim();
  if (options.token !== undefined && !token) throw usageError("--token is empty");
  if (token && !/^[!-~]+$/.test(token)) throw usageError("The token holds a character that no token has");
  return { address, token, tls: { ca: options.tlsCa, cert: options.tlsCert, key: options.tlsKey } };
}

const UNREACHABLE = /ECONNREFUSED|ETIMEDOUT|E\w+UNREACH|EADDRNOTAVAIL|Name resolution failed|Failed to parse/;

/** The broker gives each of its own errors a reason, so UNAVAILABLE without one comes from the transport. */
function explainTransportFailure(
  error: unknown,
  address: string | undefined,
  proxyVariable: string | undefined,
): unknown {
  if (!(error instanceof TenonError) || error.code !== Code.Unavailable || error.reason) return error;
  if (!/No connection established|Name resolution failed|Failed to parse/.test(error.message)) {
    const message = `The connection to the daemon was lost (${error.message}). What was asked may have been done.`;
    return brokerError("CONNECTION_LOST", message, { cause: error });
  }
  const cause = /\bE[A-Z]{4,}\b/.exec(error.message)?.[0] ?? error.message;
  const ofProxy = proxyVariable
    ? ` The connection goes through the proxy in ${proxyVariable}, unless no_proxy names the daemon's host.`
    : "";
  if (address && !address.startsWith("unix:") && !UNREACHABLE.test(error.message)) {
    const hint = address.startsWith("tls://")
      ? "Check that it serves TLS, that --tls-ca signed its certificate for that name, and whether it wants --tls-cert and --tls-key."
      : "If it serves TLS, the address is tls://HOST:PORT.";
    const message = `The handshake with ${address} failed (${error.message}).${ofProxy} ${hint}`;
    return brokerError("HANDSHAKE_FAILED", message, { cause: error });
  }
  const message =
    !address && (cause === "ENOENT" || cause === "ECONNREFUSED")
      ? `No daemon is running in ${currentHome().root}. Start one with \`tenon start\`.`
      : `No daemon answers at ${address || operatorAddress(currentHome())} (${cause}).${ofProxy} Check the address, or start one there with \`tenon start\`.`;
  return brokerError("NO_DAEMON", message, { cause: error });
}
