import semver from "semver";
import type { Hello } from "#gen/plugin";
import { PROTOCOL_VERSION } from "../../base/version.js";
import { startFailure } from "../errors.js";

/** Gives warnings, or throws if the plugin cannot be used. */
export function checkHello(hello: Hello, name: string): string[] {
  const versions = `protocol version ${hello.protocolVersion}, and this broker speaks ${PROTOCOL_VERSION}`;
  if (hello.protocolVersion > PROTOCOL_VERSION) {
    throw startFailure(`${name} speaks ${versions}; upgrade Tenon`, "PROTOCOL_TOO_NEW");
  }
  const warnings: string[] = [];
  if (hello.protocolVersion < PROTOCOL_VERSION) warnings.push(`It speaks the older ${versions}`);
  if (hello.name && hello.name !== name)
    warnings.push(`It calls itself "${hello.name}", but runs as ${name}`);
  if (!semver.valid(hello.version)) warnings.push(`Its version "${hello.version}" is not a semantic version`);
  return warnings;
}
