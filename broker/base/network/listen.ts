import { once } from "node:events";
import type { AddressInfo, Server } from "node:net";
import { messageOf } from "#sdk/errors";
import { brokerError } from "../errors.js";
import { type Endpoint, formatEndpoint } from "./endpoint.js";

/** Gives HOST:PORT, with the port that was bound. */
export async function listenOn(server: Server, endpoint: Endpoint, what: string): Promise<string> {
  await once(server.listen(endpoint), "listening").catch((error: unknown) => {
    const message = `${what} cannot be served on ${formatEndpoint(endpoint)}: ${messageOf(error)}`;
    throw brokerError("CANNOT_LISTEN", message);
  });
  return formatEndpoint({ ...endpoint, port: (server.address() as AddressInfo).port });
}
