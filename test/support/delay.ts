import { once } from "node:events";
import { connect, createServer, type Socket } from "node:net";

/** A way to a port on loopback that makes each round trip take so much longer. */
export async function delayedPort(
  port: number,
  roundTripMs: number,
): Promise<{ port: number; close(): void }> {
  const sockets = new Set<Socket>();
  const later = (act: () => void) => setTimeout(act, roundTripMs / 2);
  const forward = (from: Socket, to: Socket): void => {
    sockets.add(from);
    from.on("data", (bytes) => later(() => to.write(bytes)));
    from.on("close", () => later(() => to.destroy())).on("error", () => {});
  };
  const server = createServer({ noDelay: true }, (near) => {
    const far = connect({ port, host: "127.0.0.1", noDelay: true });
    forward(near, far);
    forward(far, near);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    port: server.address().port,
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
