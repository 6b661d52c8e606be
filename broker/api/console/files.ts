// The console's built files, and the headers that keep its page from running or loading anything else.
import { randomBytes } from "node:crypto";
import { readFile } from "node:fs/promises";
import type { ServerResponse } from "node:http";
import { extname, join } from "node:path";
import { promisify } from "node:util";
import { gzip } from "node:zlib";
import { brokerError } from "../../base/errors.js";
import { PACKAGE_ROOT } from "../../base/version.js";

const BUILT = join(PACKAGE_ROOT, "dist/console");
/** console/vite.config.ts has Vite write this wherever the page needs its nonce. */
const NONCE_PLACEHOLDER = "TENON_CSP_NONCE";

const CONTENT_TYPES: Readonly<Record<string, string>> = {
  ".js": "text/javascript; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".svg": "image/svg+xml",
};

interface Asset {
  readonly plain: Buffer;
  readonly gzipped: Buffer;
}

/** A name holds the hash of its content, so an entry is never stale. Only names of real files stay in it. */
const assets = new Map<string, Promise<Asset>>();

/** For every answer of the console. The page replaces the first two. */
export function setGuardHeaders(response: ServerResponse): void {
  response
    .setHeader("content-security-policy", "default-src 'none'; frame-ancestors 'none'")
    .setHeader("cache-control", "no-store")
    .setHeader("x-content-type-options", "nosniff")
    .setHeader("referrer-policy", "same-origin")
    .setHeader("cross-origin-opener-policy", "same-origin")
    .setHeader("cross-origin-resource-policy", "same-origin");
}

export async function sendPage(response: ServerResponse): Promise<void> {
  const page = await readFile(join(BUILT, "index.html"), "utf8").catch(() => {
    throw brokerError("PATH_NOT_FOUND", 'The console is not built. In the checkout, run "make build"');
  });
  // The nonce is for the style elements that the component library and the editor add. No script gets in by it.
  const nonce = randomBytes(16).toString("base64");
  const policy = [
    "default-src 'none'",
    "script-src 'self'",
    `style-src 'self' 'nonce-${nonce}'`,
    "img-src 'self' data: blob:",
    "media-src data: blob:",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
  ];
  response
    .writeHead(200, {
      "content-type": "text/html; charset=utf-8",
      "content-security-policy": policy.join("; "),
    })
    .end(page.replaceAll(NONCE_PLACEHOLDER, nonce));
}

export async function sendAsset(name: string, response: ServerResponse): Promise<void> {
  const type = /^[\w.-]+$/.test(name) && CONTENT_TYPES[extname(name)];
  const asset = type && (await assetNamed(name).catch(() => void assets.delete(name)));
  if (!type || !asset) throw brokerError("PATH_NOT_FOUND", "The console has no such file");
  const takesGzip = /\bgzip\b(?!\s*;\s*q=0(\.0*)?\s*(,|$))/.test(
    String(response.req.headers["accept-encoding"]),
  );
  const body = takesGzip ? asset.gzipped : asset.plain;
  response
    .writeHead(200, {
      "content-type": type,
      "content-length": body.length,
      "cache-control": "public, max-age=31536000, immutable",
      vary: "accept-encoding",
      ...(takesGzip && { "content-encoding": "gzip" }),
    })
    .end(body);
}

function assetNamed(name: string): Promise<Asset> {
  const asset =
    assets.get(name) ??
    readFile(join(BUILT, "assets", name)).then(async (plain) => ({
      plain,
      gzipped: await promisify(gzip)(plain),
    }));
  assets.set(name, asset);
  return asset;
}
