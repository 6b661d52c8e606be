import { once } from "node:events";
import { connect, createServer, type Socket } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";

/** A loopback proxy to a test's database, which can lose connections without a word, as a network does. */
export async function startLink(databaseUrl: string) {
  const { pathname, searchParams } = new URL(databaseUrl);
  const sockets = new Set<Socket>();
  let isSilent = false;
  const keep = (socket) => {
    sockets.add(socket);
    return socket.on("error", () => {}).on("close", () => sockets.delete(socket));
  };
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (near) => {
    keep(near);
    if (isSilent) return;
    pipeline(near, keep(connect(join(searchParams.get("host"), ".s.PGSQL.5432"))), near, () => {});
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  return {
    url: `postgres://tenon:hunter2@127.0.0.1:${server.address().port}${pathname}`,
    /** Nothing passes any more. */
    hang() {
      isSilent = true;
      for (const socket of sockets) socket.unpipe().pause();
    },
    /** New connections work again. The old ones stay silent. */
    mend() {
      isSilent = false;
    },
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
