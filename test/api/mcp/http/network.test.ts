import { describe, expect, test } from "vitest";
import {
  formatEndpoint,
  isLoopback,
  parseEndpoint,
  tlsFor,
} from "../../../../broker/base/network/endpoint.js";
import { prepareBroker } from "../../../support/broker.js";

describe("a listener's address", () => {
  test.each(["127.0.0.1:0", "localhost:65535", "[::1]:7420", "tools.example:80"])("%s is read", (text) => {
    expect(formatEndpoint(parseEndpoint(text, "--listen"))).toBe(text);
  });

  test.each(["7420", ":7420", "localhost", "::1:80", "[nope]:80", "a:65536", "a:-1", "http://a:80", "a:80 "])(
    "%j is refused",
    (text) => expect(() => parseEndpoint(text, "--listen")).toThrow("--listen takes HOST:PORT"),
  );

  test.each(["localhost", "127.0.0.1", "127.9.9.9", "::1", "0:0:0:0:0:0:0:1", "::ffff:127.0.0.1"])(
    "%s is loopback, and needs no TLS",
    (host) => {
      expect(isLoopback(host)).toBe(true);
      expect(tlsFor({ host, port: 0 }, undefined)).toBeUndefined();
    },
  );

  test.each([
    "0.0.0.0",
    "::",
    "0",
    "192.0.2.1",
    "::ffff:192.0.2.1",
    "127.0.0.1.example",
    "localhost.example",
  ])("%s needs TLS or a proxy", (host) => {
    expect(() => tlsFor({ host, port: 0 }, undefined)).toThrow("in the clear");
    expect(tlsFor({ host, port: 0 }, "proxy")).toBeUndefined();
  });

  test("a certificate that cannot be used is named", () => {
    const using = (cert) => () => tlsFor({ host: "localhost", port: 0 }, { cert, key: cert });
    expect(using(`${import.meta.filename}.absent`)).toThrow(/tls\.cert cannot be used: ENOENT/);
    expect(using(import.meta.filename)).toThrow(/tls\.cert .* holds no PEM certificate/);
  });
});

test.each([
  [["--mcp-listen", "192.0.2.1:0"], {}, "in the clear"],
  [["--mcp-listen", "192.0.2.1:0", "--mcp-anonymous"], {}, "--mcp-anonymous is for a loopback address"],
  [["--mcp-listen", "127.0.0.1:0", "--mcp-anonymous"], { tls: "proxy" }, "behind a proxy"],
  [["--mcp-anonymous"], {}, "needs --mcp-listen"],
  [[], { tls: "off" }, "tls: must be proxy or"],
  [[], { mcp: { allowed_origins: ["app.example"] } }, "is not an origin"],
])("serve %j with %j is refused before anything is bound", async (args, config, message) => {
  const { code, stderr } = await prepareBroker({ config }).cli(["serve", ...args]);
  expect(stderr).toContain(message);
  expect(code).not.toBe(0);
});
