import { ConnectError, createClient } from "@connectrpc/connect";
import { createConnectTransport, createGrpcWebTransport } from "@connectrpc/connect-node";
import { FailureSchema } from "#gen/tools";
import { fromFailure, TenonError } from "#sdk/errors";

const TRANSPORTS = {
  Connect: createConnectTransport,
  "Connect in JSON": (options) => createConnectTransport({ ...options, useBinaryFormat: false }),
  "gRPC-Web": createGrpcWebTransport,
};

export const WEB_PROTOCOLS = Object.keys(TRANSPORTS);

/** Connect's own client of the HTTP listener. Its stubs fail with TenonErrors, as a Channel's do. */
export class WebChannel {
  readonly #transport;
  readonly #headers;
  readonly #closed = new AbortController();

  constructor(baseUrl: string, { protocol = "Connect", token = "", as = "" } = {}) {
    this.#transport = TRANSPORTS[protocol]({ baseUrl, httpVersion: "1.1" });
    this.#headers = { ...(token && { authorization: `Bearer ${token}` }), ...(as && { "tenon-as": as }) };
  }

  stub(service) {
    const client = createClient(service, this.#transport);
    const rpcs = service.methods.map(({ localName, methodKind }) => {
      const start = (input, { signal = this.#closed.signal, ...options } = {}) =>
        client[localName](/^(client|bidi)/.test(methodKind) ? each(input) : input, {
          headers: this.#headers,
          signal: AbortSignal.any([signal, this.#closed.signal]),
          ...options,
        });
      return /^(server|bidi)/.test(methodKind)
        ? [localName, (...args) => each(start(...args))]
        : [localName, (...args) => start(...args).catch((error) => Promise.reject(asTenonError(error)))];
    });
    return Object.fromEntries(rpcs);
  }

  close() {
    this.#closed.abort();
  }
}

async function* each(messages) {
  try {
    yield* messages;
  } catch (error) {
    throw asTenonError(error);
  }
}

function asTenonError(thrown) {
  const error = ConnectError.from(thrown);
  const [failure] = error.findDetails(FailureSchema);
  return failure ? fromFailure(failure) : new TenonError(error.code, error.rawMessage);
}
