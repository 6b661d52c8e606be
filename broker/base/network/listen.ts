import { once } from "node:events";
import type { AddressInfo, Server } from "node:net";
import { Code, messageOf, TenonError } from "#sdk/errors";
import { type Endpoint, formatEndpoint } from "./endpoint.js";

/** Gives HOST:PORT, with the port that was bound. */
export async function listenOn(server: Server, endpoint: Endpoint, what: string): Promise<string> {
  await once(server.listen(endpoint), "listening").catch((error: unknown) => {
    const message = `${what} cannot be served on ${formatEndpoint(endpoint)}: ${messageOf(error)}`;
    throw new TenonError(Code.FailedPrecondition, message, { reason: "CANNOT_LISTEN" });
  });
  return formatEndpoint({ ...endpoint, port: (server.address() as AddressInfo).port });
}
