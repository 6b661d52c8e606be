import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { createInterface } from "node:readline";
import type { Command } from "commander";
import { MountService } from "#gen/mounts";
import { Code, messageOf, TenonError } from "#sdk/errors";
import type { Channel } from "#sdk/wire/channel";
import { parseCount } from "../input/options.js";
import { usageError } from "../terminal/failure.js";
import { note, print } from "../terminal/output.js";
import { clientCommand, withDaemon } from "./connection.js";
import { findPlugin } from "./lookup.js";
import { readSecret } from "./secret.js";

interface LoginOptions {
  readonly scope?: string;
  readonly clientId?: string;
  readonly withSecret?: boolean;
  readonly clientCredentials?: boolean;
  readonly port?: number;
}

const CALLBACK_PATH = "/callback";

export function addLoginCommand(
  plugin: Command,
  reload: (daemon: Channel, name: string) => Promise<void>,
): void {
  clientCommand(plugin, "login <name>")
    .description("sign in to a mounted MCP server with OAuth")
    .option("--scope <scopes>", "ask for these, separated by spaces, instead of those that the server names")
    .option("--client-id <id>", "use a client that you registered, instead of a new one")
    .option("--with-secret", "read that client's secret from stdin or a hidden prompt")
    .option("--client-credentials", "sign in as that client itself, with its secret and no person")
    .option(
      "--port <port>",
      `have the browser sent to http://127.0.0.1:PORT${CALLBACK_PATH} (default: any)`,
      parseCount,
    )
    .action((name: string, options: LoginOptions, command: Command) =>
      withDaemon(command, async (daemon) => {
        await logIn(daemon, name, options);
        await print(`Logged in to ${name}`);
        await reload(daemon, name);
      }),
    );
}

async function logIn(daemon: Channel, name: string, options: LoginOptions): Promise<void> {
  const { scope, clientId, clientCredentials, withSecret = clientCredentials, port = 0 } = options;
  if (withSecret && !clientId) throw usageError("--with-secret and --client-credentials need --client-id");
  if (clientCredentials && port) throw usageError("--client-credentials needs no browser, and so no --port");
  await findPlugin(daemon, name);
  const mounts = daemon.stub(MountService);
  const request = {
    name,
    scope,
    clientId,
    clientSecret: withSecret ? await readSecret("the client's secret") : "",
  };
  if (clientCredentials) return void (await mounts.beginLogin(request));

  const listener = createServer().listen(port, "127.0.0.1");
  await once(listener, "listening");
  const origin = `http://127.0.0.1:${(listener.address() as AddressInfo).port}`;
  let pasted: ReturnType<typeof createInterface> | undefined;
  try {
    const { authorizationUrl } = await mounts.beginLogin({ ...request, redirectUrl: origin + CALLBACK_PATH });
    await new Promise<void>((resolve, reject) => {
      // Gives what to tell the person. A wrong address leaves the login open, since any program can send one.
      const finish = async (callbackUrl: string, tell: (text: string) => unknown): Promise<void> => {
        try {
          await mounts.finishLogin({ name, callbackUrl });
          await tell(`Tenon is logged in to ${name}.`);
          resolve();
        } catch (error) {
          await tell(messageOf(error));
          if (TenonError.from(error).code !== Code.InvalidArgument) reject(error);
        }
      };
      listener.on("request", ({ url = "" }, response) => {
        response.setHeader("content-type", "text/plain; charset=utf-8");
        // The browser may leave before there is an answer.
        const closed = once(response, "close").catch(() => {});
        void finish(origin + url, (text) => response.end(text) && closed);
      });
      pasted = createInterface({ input: process.stdin, terminal: false });
      pasted.on("line", (line) => line.trim() && finish(line.trim(), note));
      note("Open this address in a browser, on any machine:");
      print(authorizationUrl).catch(reject);
      note(`If the browser then cannot reach ${origin}, paste here the address that it shows.`);
    });
  } finally {
    pasted?.close();
    listener.close().closeAllConnections();
  }
}
