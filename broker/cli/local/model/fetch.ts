// Brings a model and its runtime into the cache. Each is there whole or not at all.
import { execFile } from "node:child_process";
import { createWriteStream, existsSync } from "node:fs";
import { mkdir, mkdtemp, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { promisify } from "node:util";
import { create } from "@bufbuild/protobuf";
import { Agent, type Dispatcher, EnvHttpProxyAgent, fetch } from "undici";
import { ProgressSchema } from "#gen/tools";
import { messageOf, type TenonError } from "#sdk/errors";
import {
  type LocalModel,
  RUNTIME_PACKAGES,
  SETTINGS,
  TOKENIZER,
  WEIGHTS,
} from "../../../base/config/local-models.js";
import { brokerError } from "../../../base/errors.js";
import { rootCause } from "../../../models/errors.js";
import { note } from "../../terminal/output.js";
import { ProgressLine } from "../../terminal/progress.js";

/** What Hugging Face answers for a file or a model that it does not have, or does not show. */
const ABSENT = [401, 403, 404];
const PROGRESS_INTERVAL_MS = 500;

export function fetchModel({ model, dir }: LocalModel): Promise<void> {
  const hub = (process.env.HF_ENDPOINT || "https://huggingface.co").replace(/\/+$/, "");
  const failure = (why: string): TenonError =>
    brokerError("LOCAL_MODEL_FAILED", `Cannot fetch ${model} from ${hub}: ${why}`);
  return fillOnce(dir, async (draft) => {
    // That class warns that it is new, which only those with a proxy need to see.
    const hasProxy = Object.keys(process.env).some((name) => /^https?_proxy$/i.test(name));
    const dispatcher = hasProxy ? new EnvHttpProxyAgent() : new Agent();
    const get = (path: string): Promise<boolean> =>
      download(`${hub}/${model}/resolve/main/${path}`, join(draft, path), path, dispatcher).catch(
        (error: unknown) => Promise.reject(failure(rootCause(error))),
      );
    try {
      if (!(await get(TOKENIZER)))
        throw failure(`it has no such model, or none with a ${TOKENIZER}. A private one needs HF_TOKEN`);
      for (const path of Object.values(SETTINGS)) await get(path);
      for (const path of WEIGHTS) if (await get(path)) return;
      throw failure(
        "it has no ONNX weights. Look for a copy of it that has, or convert it and give the folder",
      );
    } finally {
      await dispatcher.close();
    }
  });
}

export function installRuntime({ runtimeDir }: LocalModel): Promise<void> {
  return fillOnce(runtimeDir, async (draft) => {
    note("Installing the ONNX runtime, which takes about 290 MB");
    await writeFile(
      join(draft, "package.json"),
      JSON.stringify({ private: true, dependencies: RUNTIME_PACKAGES }),
    );
    // Its install script would only fetch support for GPUs.
    const args = [
      "install",
      "--ignore-scripts",
      "--no-audit",
      "--no-fund",
      "--loglevel=error",
      "--prefix",
      draft,
    ];
    // The error's message ends with what npm printed.
    await promisify(execFile)("npm", args, { cwd: draft }).catch((cause: unknown) => {
      const message = `npm could not install the ONNX runtime. ${messageOf(cause)}`;
      throw brokerError("LOCAL_MODEL_FAILED", message, { cause });
    });
  });
}

async function fillOnce(dir: string, fill: (draft: string) => Promise<void>): Promise<void> {
  if (existsSync(dir)) return;
  await mkdir(dirname(dir), { recursive: true });
  const draft = await mkdtemp(`${dir}.draft-`);
  try {
    await fill(draft);
    // Another command may have been quicker.
    await rename(draft, dir).catch((error: unknown) => existsSync(dir) || Promise.reject(error));
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
}

/** Gives false if there is no such file. */
async function download(url: string, file: string, label: string, dispatcher: Dispatcher): Promise<boolean> {
  const token = process.env.HF_TOKEN;
  const { ok, status, body, headers } = await fetch(url, {
    dispatcher,
    headers: { "accept-encoding": "identity", ...(token && { authorization: `Bearer ${token}` }) },
  });
  if (!ok || !body) {
    await body?.cancel();
    if (ABSENT.includes(status)) return false;
    throw new Error(`it answered HTTP ${status} for ${label}`);
  }
  const progress = new ProgressLine();
  const inKb = (bytes: number): number => Math.ceil(bytes / 1000);
  const total = inKb(Number(headers.get("content-length"))) || undefined;
  let [bytes, shownAtMs] = [0, performance.now()];
  const show = (): void =>
    progress.show(create(ProgressSchema, { done: inKb(bytes), total, message: `kB of ${label}` }));
  async function* counting(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
    for await (const chunk of chunks) {
      bytes += chunk.length;
      if (performance.now() - shownAtMs > PROGRESS_INTERVAL_MS) {
        show();
        shownAtMs = performance.now();
      }
      yield chunk;
    }
    show();
  }
  await mkdir(dirname(file), { recursive: true });
  await pipeline(counting(body), createWriteStream(file)).finally(() => progress.clear());
  return true;
}
