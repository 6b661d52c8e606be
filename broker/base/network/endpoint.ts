import { once } from "node:events";
import { readFileSync } from "node:fs";
import { type AddressInfo, isIPv4, isIPv6, type Server } from "node:net";
import { createSecureContext } from "node:tls";
import ipaddr from "ipaddr.js";
import { messageOf } from "#sdk/errors";
import { brokerError } from "../errors.js";

/** Where a TCP listener binds. An IPv6 host has no brackets, and port 0 asks for any free port. */
export interface Endpoint {
  readonly host: string;
  readonly port: number;
}

/** The `tls` key of config.yaml: PEM files, or the operator's word that a proxy encrypts. */
export type TlsSetting = "proxy" | { cert: string; key: string; client_ca?: string };

/** With `clientCa`, every client has to show a certificate that it signed. */
export interface TlsIdentity {
  readonly cert: Buffer;
  readonly key: Buffer;
  readonly clientCa: Buffer | undefined;
}

const MAX_PORT = 65_535;

export function parseEndpoint(text: string, flag: string): Endpoint {
  const [, bracketed, plain, port] = /^(?:\[(.+)\]|([\w.-]+)):(\d{1,5})$/.exec(text) ?? [];
  const host = bracketed && isIPv6(bracketed) ? bracketed : plain;
  if (host && Number(port) <= MAX_PORT) return { host: host.toLowerCase(), port: Number(port) };
  const message = `${flag} takes HOST:PORT with a port up to ${MAX_PORT}, such as 127.0.0.1:7420 or [::1]:7420, not "${text}"`;
  throw brokerError("INVALID_ADDRESS", message);
}

export function formatEndpoint({ host, port }: Endpoint): string {
  return `${isIPv6(host) ? `[${host}]` : host}:${port}`;
}

/** The only host name that counts is localhost, since what another resolves to can change. */
export function isLoopback(host: string): boolean {
  if (isIPv4(host)) return host.startsWith("127.");
  return isIPv6(host) ? ipaddr.process(host).range() === "loopback" : host === "localhost";
}

/**
 * Returns a listener's TLS identity, or undefined if it may serve plain text. Throws if it needs TLS and has
 * none.
 */
export function tlsFor(endpoint: Endpoint, setting: TlsSetting | undefined): TlsIdentity | undefined {
  if (typeof setting === "object") return readIdentity(setting);
  if (setting === "proxy" || isLoopback(endpoint.host)) return undefined;
  throw brokerError(
    "TLS_REQUIRED",
    `${formatEndpoint(endpoint)} is not a loopback address, so tokens would cross the network in the clear. ` +
      'In config.yaml set "tls: {cert: FILE, key: FILE}", or "tls: proxy" if a proxy in front encrypts',
  );
}

function readIdentity(files: Exclude<TlsSetting, "proxy">): TlsIdentity {
  const cert = checked("tls.cert", () => readCertificates(files.cert));
  const key = checked("tls.key", () => {
    const key = readFileSync(files.key);
    createSecureContext({ cert, key });
    return key;
  });
  const { client_ca } = files;
  const clientCa = client_ca ? checked("tls.client_ca", () => readCertificates(client_ca)) : undefined;
  return { cert, key, clientCa };
}

/** Node takes any bytes as a `ca`, and would then turn every client away. */
function readCertificates(path: string): Buffer {
  const pem = readFileSync(path);
  if (!pem.includes("-----BEGIN CERTIFICATE-----")) throw new Error(`${path} holds no PEM certificate`);
  createSecureContext({ cert: pem });
  return pem;
}

function checked(key: string, read: () => Buffer): Buffer {
  try {
    return read();
  } catch (error) {
    throw brokerError("INVALID_TLS", `${key} cannot be used: ${messageOf(error)}`);
  }
}

/** Returns HOST:PORT, with the port that was bound. */
export async function listenOn(server: Server, endpoint: Endpoint, what: string): Promise<string> {
  await once(server.listen(endpoint), "listening").catch((error: unknown) => {
    const message = `${what} cannot be served on ${formatEndpoint(endpoint)}: ${messageOf(error)}`;
    throw brokerError("CANNOT_LISTEN", message);
  });
  return formatEndpoint({ ...endpoint, port: (server.address() as AddressInfo).port });
}
