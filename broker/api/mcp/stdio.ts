import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { messageOf } from "#sdk/errors";
import type { Channel } from "#sdk/wire/channel";
import { spellOutControls } from "../../base/controls.js";
import { Menu, type MenuOptions } from "./menu.js";
import { RemoteBackend } from "./remote-backend.js";
import { createMcpServer, instructionsOf } from "./server.js";
import { StdioTransport } from "./stdio-transport.js";

interface DaemonAccess {
  ensureDaemon(): Promise<void>;
  maxPayloadBytes(): number;
}

/** Serves a daemon's tools on this process's stdin and stdout, until stdin ends. */
export async function serveOnStdio(
  daemon: Channel,
  { ensureDaemon, maxPayloadBytes }: DaemonAccess,
  options: MenuOptions,
): Promise<void> {
  const report = (error: unknown): void =>
    void process.stderr.write(`error: ${spellOutControls(messageOf(error))}\n`);
  const backend = new RemoteBackend(daemon, ensureDaemon);
  const menu = new Menu(options);
  const transport = new StdioTransport(process.stdin, process.stdout, maxPayloadBytes);
  const done = new AbortController();
  void backend.follow(done.signal);
  // The handshake does not wait for the daemon, since clients give it little time.
  backend.ready().catch(report);
  serveStdio(async () => createMcpServer(backend, menu, await instructionsOf(backend, menu)), {
    transport,
    onerror: report,
  });
  await transport.closed;
  done.abort();
}
