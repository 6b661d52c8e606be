import { open } from "node:fs/promises";
import type { Readable } from "node:stream";
import type { MessageInitShape } from "@bufbuild/protobuf";
import {
  type Document,
  type ImportDocumentRequestSchema,
  type ImportDocumentResponse,
  ImportService,
} from "#gen/import";
import { OperationService } from "#gen/operations";
import { messageOf, type TenonError } from "#sdk/errors";
import type { Channel } from "#sdk/wire/channel";
import { brokerError } from "../../base/errors.js";
import { ProgressLine } from "../terminal/progress.js";

type Request = MessageInitShape<typeof ImportDocumentRequestSchema>;

const MESSAGE_BYTES = 256 * 1024;
const PROGRESS_INTERVAL_MS = 500;

export function cannotRead(file: string, error: unknown): TenonError {
  return brokerError("DOCUMENT_UNREADABLE", `Cannot read ${file}: ${messageOf(error)}`);
}

/** Sends a file, or standard input for "-". `first` has the fields of the first message. */
export async function uploadFile(
  daemon: Channel,
  file: string,
  first: Request,
): Promise<ImportDocumentResponse> {
  const { content, sizeBytes } = await openInput(file).catch((error: unknown) => {
    throw cannotRead(file, error);
  });
  async function* requests(): AsyncGenerator<Request> {
    // A pipe has no size, and what it gave before a Ctrl-C must not replace the whole document.
    yield { ...first, sizeBytes, more: true };
    try {
      for await (const bytes of content) yield { content: bytes, more: true };
    } catch (error) {
      throw cannotRead(file, error);
    }
    yield { more: false };
  }
  try {
    return await daemon.stub(ImportService).importDocument(requests());
  } finally {
    // A file that was refused at its first message is still open.
    content.destroy();
  }
}

/** Waits for an upload to be indexed, and shows progress meanwhile. */
export function untilReady(
  daemon: Channel,
  { document, operationId }: ImportDocumentResponse,
  { name, stackId }: { name: string; stackId: string | undefined },
): Promise<Document> {
  const stopShowing = operationId === undefined ? undefined : showProgress(daemon, operationId, name);
  return daemon
    .stub(ImportService)
    .getDocument({ id: document?.id, stackId, wait: true })
    .finally(stopShowing);
}

async function openInput(file: string): Promise<{ content: Readable; sizeBytes?: bigint }> {
  if (file === "-") return { content: process.stdin };
  const handle = await open(file);
  const { size } = await handle.stat({ bigint: true });
  const content = handle.createReadStream({ highWaterMark: MESSAGE_BYTES });
  // A pipe reports no size.
  return { content, sizeBytes: size || undefined };
}

/** Polls for progress, so a quick import shows none. Returns a function that stops the polling. */
function showProgress(daemon: Channel, id: string, name: string): () => void {
  const line = new ProgressLine();
  const stop = new AbortController();
  const timer = setInterval(async () => {
    // A caller who may not see the operation still gets the result.
    const operation = await daemon
      .stub(OperationService)
      .getOperation({ id }, { signal: stop.signal })
      .catch(() => undefined);
    const progress = operation?.progress;
    if (progress && !stop.signal.aborted) line.show({ ...progress, message: `${name}: ${progress.message}` });
  }, PROGRESS_INTERVAL_MS);
  return () => {
    clearInterval(timer);
    stop.abort();
    line.clear();
  };
}
