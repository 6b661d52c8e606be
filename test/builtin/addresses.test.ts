// The guard as a pure function. Nothing here opens a connection.
import { expect, test } from "vitest";
import { forbiddenKind } from "../../plugins/builtin/dist/http/addresses.js";

test.each([
  ["127.0.0.1", "loopback"],
  ["127.255.0.9", "loopback"],
  ["0.0.0.0", "unspecified"],
  ["10.1.2.3", "private"],
  ["172.31.255.255", "private"],
  ["192.168.0.1", "private"],
  ["169.254.1.1", "linkLocal"],
  ["100.64.0.1", "carrierGradeNat"],
  ["198.18.0.1", "reserved"],
  ["224.0.0.1", "multicast"],
  ["255.255.255.255", "broadcast"],
  ["::", "unspecified"],
  ["::1", "loopback"],
  ["fe80::1%eth0", "linkLocal"],
  ["fd00::1", "uniqueLocal"],
  ["ff02::1", "multicast"],
  ["2001:db8::1", "reserved"],
  ["4000::1", "reserved"],
  ["::ffff:127.0.0.1", "loopback"],
  ["::ffff:a00:1", "private"],
  ["64:ff9b::a00:1", "private"],
  ["64:ff9b:1::808:808", "rfc6052"],
  ["::7f00:1", "reserved"],
  ["::8.8.8.8", "reserved"],
  ["::ffff:0:a00:1", "rfc6145"],
  ["2002:a00:1::", "6to4"],
  ["2001:0:1::1", "teredo"],
])("%s is refused as %s", (address, kind) => {
  expect(forbiddenKind(address, [])).toBe(kind);
});

test.each(["8.8.8.8", "172.32.0.1", "100.128.0.1", "2606:4700::1", "::ffff:8.8.8.8", "64:ff9b::808:808"])(
  "%s is public",
  (address) => expect(forbiddenKind(address, [])).toBeUndefined(),
);

test("the operator's list allows its addresses and ranges, and no others", () => {
  const allowed = ["10.1.0.0/16", "127.0.0.1", "fd00::/8"];
  const passes = (address) => forbiddenKind(address, allowed) === undefined;
  expect(["10.1.255.1", "::ffff:10.1.0.1", "127.0.0.1", "fd12::1"].filter((one) => !passes(one))).toEqual([]);
  expect(["10.2.0.1", "127.0.0.2", "::1", "fc00::1"].filter(passes)).toEqual([]);
});

test.each(["10.1", "10.0.0.0/33", "010.0.0.1", ":::"])("%s in the list is named as a mistake", (entry) => {
  expect(() => forbiddenKind("10.0.0.1", [entry])).toThrow(`http_allow has "${entry}"`);
});
