// Signatures of packages, which OpenSSH's ssh-keygen makes and checks.
import { execFile, spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { lstat, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { Code, type TenonError } from "#sdk/errors";
import { brokerError } from "../../base/errors.js";
import { SIGNATURE_FILE } from "./contents.js";

/** The name is signed too, since a manifest may leave it to the folder, and it decides whose secrets a plugin gets. */
interface Subject {
  readonly name: string;
  readonly digest: string;
}

/** This keeps a signature that the key made for another purpose from counting. */
const NAMESPACE = "tenon-plugin";
const MAX_SIGNATURE_BYTES = 64 * 1024;
const CHECK_TIMEOUT_MS = 30_000;
const NO_SSH_KEYGEN = "Signatures need ssh-keygen, of OpenSSH 8.2 or later, on the PATH";

/** It may ask for the key's passphrase on the terminal. */
export function sign(subject: Subject, key: string): Promise<Buffer> {
  return withFile(statement(subject), (file) => {
    const args = ["-q", "-Y", "sign", "-n", NAMESPACE, "-f", resolve(key), file];
    const { error, status, stderr } = spawnSync("ssh-keygen", args, { stdio: ["inherit", "ignore", "pipe"] });
    if (error) throw brokerError("SIGNING_FAILED", NO_SSH_KEYGEN);
    if (status !== 0)
      throw brokerError("SIGNING_FAILED", `Cannot sign with ${key}: ${String(stderr).trim()}`);
    return readFile(`${file}.sig`);
  });
}

/** The signature that the plugin at `path` carries, if any. */
export async function readSignature(path: string): Promise<string | undefined> {
  const file = join(path, SIGNATURE_FILE);
  const stats = await lstat(file).catch(() => undefined);
  return stats?.isFile() && stats.size <= MAX_SIGNATURE_BYTES ? readFile(file, "utf8") : undefined;
}

/** Returns the principal in `allowedSigners` who signed, and throws if none did. */
export async function checkSignature(
  subject: Subject,
  signature: string | undefined,
  allowedSigners: string,
): Promise<string> {
  const { name } = subject;
  if (!existsSync(allowedSigners)) {
    const message = `allowed_signers names ${allowedSigners}, which does not exist`;
    throw brokerError("INVALID_CONFIG", message, { code: Code.FailedPrecondition });
  }
  if (signature === undefined) throw notSigned(`${name} is not signed`);
  return withFile(signature, async (file) => {
    const files = ["-f", allowedSigners, "-s", file];
    const found = await sshKeygen(["-Y", "find-principals", ...files], "");
    if (!found.succeeded) throw notSigned(`${name} is not signed by a key in ${allowedSigners}`);
    let complaint = "";
    for (const principal of found.stdout.split("\n").filter(Boolean)) {
      const args = ["-Y", "verify", "-n", NAMESPACE, "-I", principal, ...files];
      const { succeeded, stderr } = await sshKeygen(args, statement(subject));
      if (succeeded) return principal;
      complaint = stderr.trim().replace(/\s*\n\s*/g, "; ");
    }
    throw notSigned(
      `The signature of ${name} does not hold for its files, which may have been changed (${complaint})`,
    );
  });
}

export function notSigned(why: string): TenonError {
  const rule =
    "With allowed_signers, Tenon installs only what `tenon plugin pack --sign` signed with one of its keys";
  return brokerError("NOT_SIGNED", `${why}. ${rule}.`);
}

function statement({ name, digest }: Subject): string {
  return `${name} ${digest}\n`;
}

function sshKeygen(
  args: string[],
  input: string,
): Promise<{ succeeded: boolean; stdout: string; stderr: string }> {
  return new Promise((settle, fail) => {
    const child = execFile("ssh-keygen", args, { timeout: CHECK_TIMEOUT_MS }, (error, stdout, stderr) => {
      if (error?.code === "ENOENT") fail(brokerError("SIGNING_FAILED", NO_SSH_KEYGEN));
      else settle({ succeeded: !error, stdout, stderr });
    });
    // If it exits without reading, its exit says why.
    child.stdin?.on("error", () => {}).end(input);
  });
}

async function withFile<Result>(text: string, use: (file: string) => Promise<Result>): Promise<Result> {
  const dir = await mkdtemp(join(tmpdir(), "tenon-signature-"));
  try {
    await writeFile(join(dir, "input"), text);
    return await use(join(dir, "input"));
  } finally {
    await rm(dir, { recursive: true, force: true });
  }
}
