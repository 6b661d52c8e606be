import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync } from "node:fs";
import { createServer, type RequestListener } from "node:http";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { Header } from "tar";
import { pack } from "../../../broker/plugins/install/pack.js";
import { writeFiles } from "../../support/broker.js";
import { rawPlugin } from "../../support/raw-plugins.js";
import { add, version } from "../operator.js";

export const addFrom = (broker, kind, value, request = {}) =>
  add(broker, "", { source: { case: kind, value }, ...request });

/** The files of a raw plugin whose manifest and Hello say that version. */
export const versioned = (name, number, manifest = {}, dir = name) =>
  rawPlugin(name, version(number), { version: number, ...manifest }, dir);

/** Writes a new folder beside the home, and gives the path of `name` in it. */
export function folderOf(broker, name, files) {
  const dir = mkdtempSync(join(broker.dir, "source-"));
  writeFiles(dir, files);
  return join(dir, name);
}

export const packed = (dir, options = {}) =>
  pack(dir, { outDir: join(dir, ".."), maxBytes: 2 ** 24, ...options });

export const installedText = (broker, path) => readFileSync(join(broker.home.pluginsDir, path), "utf8");

/** An archive with exactly these entries. Each is a file's text, or the fields of a header. */
export function tarball(entries: Record<string, string | object>) {
  const blocks = Object.entries(entries).flatMap(([path, entry]) => {
    const body = Buffer.from(typeof entry === "string" ? entry : "");
    const header = Buffer.alloc(512);
    const fields = typeof entry === "string" ? {} : entry;
    new Header({ path, type: "File", mode: 0o644, size: body.length, ...fields }).encode(header);
    return [header, body, Buffer.alloc(-body.length & 511)];
  });
  return gzipSync(Buffer.concat([...blocks, Buffer.alloc(1024)]));
}

/** Serves on loopback, and notes each path that is asked for. */
export async function serve(listener: RequestListener) {
  const requests: string[] = [];
  const server = createServer((request, response) => {
    requests.push(request.url);
    listener(request, response);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const close = () => server.close().closeAllConnections();
  return { url: `http://127.0.0.1:${server.address().port}`, requests, close };
}

export function git(cwd, ...args) {
  const identity = ["-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"];
  return execFileSync("git", [...identity, ...args], { cwd, encoding: "utf8", stdio: "pipe" }).trim();
}

/** Commits the folder as it is, and gives the commit. */
export function commit(dir) {
  for (const args of [
    ["init", "-b", "main"],
    ["add", "."],
    ["commit", "-m", "Release"],
  ])
    git(dir, ...args);
  return git(dir, "rev-parse", "HEAD");
}
