import { createPrivateKey, X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import { isIP } from "node:net";
import { checkServerIdentity, createSecureContext } from "node:tls";
import { type ChannelCredentials, type ChannelOptions, credentials } from "@grpc/grpc-js";
import { Code, messageOf, TenonError } from "../errors.js";
import { Reason } from "../reasons.js";

/** Paths of PEM files, for a `tls://HOST:PORT` address. */
export interface TlsFiles {
  /** Who signed the daemon's certificate. By default TENON_TLS_CA, else the usual public authorities. */
  ca?: string | undefined;
  /** The client's certificate, for a daemon that asks for one. By default TENON_TLS_CERT. */
  cert?: string | undefined;
  /** Its private key. By default TENON_TLS_KEY. */
  key?: string | undefined;
}

/** What grpc-js needs to dial an address. */
export interface Target {
  readonly target: string;
  readonly credentials: ChannelCredentials;
  readonly options: ChannelOptions;
}

/** A gRPC target or a tls:// address on this machine, which a proxy would take for its own. */
const LOOPBACK =
  /^(tls:\/\/|dns:(\/\/[^/]*\/)?|ipv[46]:\/*)?(localhost\.?|127(\.\d+){3}|0\.0\.0\.0|\[([0:]+1?|::ffff:127(\.\d+){3})\])(:\d+)?$/i;

/** A broker whose machine is gone closes no connection, so only an unanswered ping ends a wait for it. */
const KEEP_ALIVE = { "grpc.keepalive_time_ms": 10_000, "grpc.keepalive_timeout_ms": 20_000 };

/** The variable that names the proxy to this address, unless no_proxy exempts it. grpc-js reads them in this order. */
export function proxyVariableFor(address: string): string | undefined {
  if (address.startsWith("unix:") || LOOPBACK.test(address)) return undefined;
  return ["grpc_proxy", "https_proxy", "http_proxy"].find((name) => process.env[name]);
}

function tcpOptions(address: string): ChannelOptions {
  return { ...KEEP_ALIVE, "grpc.enable_http_proxy": LOOPBACK.test(address) ? 0 : 1 };
}

export function targetOf(address: string, given: TlsFiles = {}): Target {
  const isSocket = address.startsWith("unix:");
  // The variables are for remote daemons, and must not keep a program from the local one.
  const env = isSocket ? {} : process.env;
  const files = {
    ca: given.ca || env.TENON_TLS_CA,
    cert: given.cert || env.TENON_TLS_CERT,
    key: given.key || env.TENON_TLS_KEY,
  };
  if (address.startsWith("tls://")) return secureTarget(address, files);
  if (files.ca || files.cert || files.key) {
    throw invalidTls(`TLS files are set, but ${address} would not be encrypted: use tls://HOST:PORT`);
  }
  // A path is not a valid authority, and a proxy cannot reach one.
  const options = isSocket
    ? { "grpc.default_authority": "localhost", "grpc.enable_http_proxy": 0 }
    : tcpOptions(address);
  return { target: address, credentials: credentials.createInsecure(), options };
}

function secureTarget(address: string, files: TlsFiles): Target {
  const [, endpoint, ipv6, name] =
    /^tls:\/\/((?:\[([\da-fA-F:.]+)\]|([\w.-]+)):\d{1,5})$/.exec(address) ?? [];
  const host = ipv6 ?? name;
  if (!host) {
    throw new TenonError(Code.InvalidArgument, `${address} is not tls://HOST:PORT`, {
      reason: Reason.InvalidAddress,
    });
  }
  if (Boolean(files.cert) !== Boolean(files.key)) {
    throw invalidTls("A client certificate and its key go together (TENON_TLS_CERT and TENON_TLS_KEY)");
  }
  const ca = readPem("CA", files.ca, (pem) => new X509Certificate(pem));
  const cert = readPem("certificate", files.cert, (pem) => new X509Certificate(pem));
  const key = readPem("key", files.key, (pem) => {
    createPrivateKey(pem);
    createSecureContext({ cert: cert ?? undefined, key: pem });
  });
  return {
    target: `dns:///${endpoint}`,
    credentials: credentials.createSsl(ca, key, cert, {
      checkServerIdentity: (_, certificate) => checkServerIdentity(host, certificate),
    }),
    // grpc-js would send an IP address as the server's name, which TLS forbids and Node warns of. It
    // has no way to send none, so this is a name that nobody has. The check above still goes by the address.
    options: {
      ...tcpOptions(address),
      ...(isIP(host) ? { "grpc.ssl_target_name_override": "ip.invalid" } : {}),
    },
  };
}

function readPem(what: string, path: string | undefined, check: (pem: Buffer) => unknown): Buffer | null {
  if (!path) return null;
  try {
    const pem = readFileSync(path);
    if (!pem.includes("-----BEGIN ")) throw new Error("it is not a PEM file");
    check(pem);
    return pem;
  } catch (error) {
    throw invalidTls(`The TLS ${what} ${path} cannot be used: ${messageOf(error)}`);
  }
}

function invalidTls(message: string): TenonError {
  return new TenonError(Code.InvalidArgument, message, { reason: Reason.InvalidTls });
}
