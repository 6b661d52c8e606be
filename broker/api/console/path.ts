import type { IncomingMessage } from "node:http";

/** All that the console serves lies below this path, so its URLs never meet those of the HTTP API. */
export const CONSOLE_PATH = "/console";

export function isForConsole({ url = "", method }: IncomingMessage): boolean {
  const [path] = url.split("?");
  return (path === "/" && method === "GET") || `${path}/`.startsWith(`${CONSOLE_PATH}/`);
}
