import { createServer, type IncomingHttpHeaders, type Server } from "node:http";
import { createServer as createTlsServer } from "node:https";
import type { SecureContextOptions } from "node:tls";
import type { Listeners } from "../listeners.js";
import { isLoopback, type TlsIdentity } from "./endpoint.js";

const PROXY_HEADERS = ["forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip", "via"];

/** Connections that are open keep the certificate that they began with. */
export function createHttpServer(tls: TlsIdentity | undefined, renewals: Listeners<TlsIdentity>): Server {
  if (!tls) return createServer();
  const contextOf = ({ cert, key, clientCa }: TlsIdentity): SecureContextOptions => ({
    cert,
    key,
    ca: clientCa,
  });
  const server = createTlsServer({ ...contextOf(tls), requestCert: Boolean(tls.clientCa) });
  renewals.add((next) => server.setSecureContext(contextOf(next)));
  return server;
}

export function bearerToken({ authorization = "" }: IncomingHttpHeaders): string | undefined {
  return /^Bearer +(\S+)$/i.exec(authorization)?.[1];
}

/** A request through a proxy on this machine comes from loopback but may be anyone's, so it is not local. */
export function isLocal(headers: IncomingHttpHeaders): boolean {
  return isLoopback(hostName(headers)) && !PROXY_HEADERS.some((name) => name in headers);
}

export function hostName({ host = "" }: IncomingHttpHeaders): string {
  const [, bracketed, plain] = /^(?:\[([\da-f:.]+)\]|([\w.-]+))(?::\d+)?$/.exec(host.toLowerCase()) ?? [];
  return bracketed ?? plain ?? "";
}
