import ipaddr from "ipaddr.js";
import { Code, TenonError } from "tenon-sdk";

type Address = ipaddr.IPv4 | ipaddr.IPv6;
type Range = [Address, number];

export const ALLOW_KEY = "plugins.builtin.config.http_allow";

const GLOBAL_UNICAST = ipaddr.parseCIDR("2000::/3");
/** How a network without IPv4 reaches the IPv4 address in the last four bytes. */
const NAT64 = ipaddr.parseCIDR("64:ff9b::/96");

/**
 * The kind of an address that may not be dialled, such as "loopback". Undefined for one that is
 * public, or within `allowed`, a list of addresses and CIDR ranges.
 */
export function forbiddenKind(text: string, allowed: readonly string[]): string | undefined {
  const address = destinationOf(text);
  if (allowed.map(parseRange).some((range) => isWithin(address, range))) return undefined;
  const kind = address.range();
  if (kind !== "unicast") return kind;
  return address.kind() === "ipv4" || isWithin(address, GLOBAL_UNICAST) ? undefined : "reserved";
}

/** Where packets for the address end up. Tunnels, such as 6to4 and Teredo, are kinds of their own. */
function destinationOf(text: string): Address {
  // The library reads the obsolete ::a.b.c.d as ::ffff:a.b.c.d, which is another address.
  const address = ipaddr.process(text.replace(/^::(?=\d+\.)/, "::0:"));
  return isWithin(address, NAT64) ? ipaddr.fromByteArray(address.toByteArray().slice(12)) : address;
}

function isWithin(address: Address, range: Range): boolean {
  return address.kind() === range[0].kind() && address.match(range);
}

function parseRange(text: string): Range {
  const cidr = text.includes("/") ? text : `${text}/${text.includes(":") ? 128 : 32}`;
  if (ipaddr.IPv4.isValidCIDRFourPartDecimal(cidr) || ipaddr.IPv6.isValidCIDR(cidr))
    return ipaddr.parseCIDR(cidr);
  throw new TenonError(
    Code.FailedPrecondition,
    `${ALLOW_KEY} has "${text}", which is no address or CIDR range`,
  );
}
