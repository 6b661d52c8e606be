import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { mountArguments } from "../../../broker/plugins/sandbox/bind-mounts.js";
import { certificatePaths, systemPaths } from "../../../broker/plugins/sandbox/runtimes.js";
import { needs } from "../../support/toolchains.js";

const BUNDLE = "etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem";
const JAVA = "etc/pki/ca-trust/extracted/java/cacerts";
const SUSE = "var/lib/ca-certificates/ca-bundle.pem";
const PUBLIC = [BUNDLE, JAVA, SUSE, "etc/pki/tls/openssl.cnf"];
const PRIVATE = ["etc/pki/tls/private/host.key", "etc/pki/entitlement/1-key.pem", "etc/ssl/private/host.key"];
/** The paths that OpenSSL, curl and Java open on Red Hat's systems and on SUSE's. */
const LINKS = {
  "etc/pki/tls/cert.pem": BUNDLE,
  "etc/pki/tls/certs/ca-bundle.crt": BUNDLE,
  "etc/pki/java/cacerts": JAVA,
  "etc/ssl/ca-bundle.pem": SUSE,
};

test("a sandbox has the authorities of Red Hat and SUSE, and no key beside them", needs("bwrap"), () => {
  const root = mkdtempSync(join(tmpdir(), "tenon-root-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const all = [...PUBLIC, ...Object.keys(LINKS), ...PRIVATE];
  for (const name of all) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    if (name in LINKS) symlinkSync(join(root, LINKS[name]), join(root, name));
    else writeFileSync(join(root, name), "text");
  }
  const mounts = mountArguments(
    { read: [...systemPaths(), ...certificatePaths(root)], write: [], hide: [] },
    root,
  );
  const { stdout } = spawnSync("bwrap", ["--unshare-all", ...mounts, "grep", "-l", "text", ...all], {
    encoding: "utf8",
  });
  expect(stdout.trim().split("\n")).toEqual([...PUBLIC, ...Object.keys(LINKS)]);
  expect(systemPaths()).toEqual(expect.arrayContaining(certificatePaths("/")));
});
