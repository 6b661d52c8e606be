import { useEffect, useRef, useState } from "react";
import { type ImportDocumentRequest, ImportService } from "#gen/import";
import { messageOf } from "#sdk/errors";
import { Reason } from "#sdk/reasons";
import { call } from "../../../api/client.js";
import { hasReason } from "../../../api/errors.js";
import { invalidate } from "../../../api/queries.js";
import { notifyFailure } from "../../../ui/notify.js";

export type ReadOptions = Partial<
  Pick<ImportDocumentRequest, "format" | "encoding" | "delimiter" | "headerRow">
>;

export interface Upload {
  readonly key: number;
  readonly file: File;
  readonly state: "waiting" | "sending" | "indexing" | "imported" | "failed";
  /** Why it failed, or what there is to know about its import. */
  readonly note?: string;
}

interface Uploads {
  readonly uploads: readonly Upload[];
  add(file: File, options?: ReadOptions): void;
  remove(isUnwanted: (upload: Upload) => boolean): void;
}

const { uploadDocument, getDocument } = ImportService.method;
/** A file is sent whole, so a larger one could exhaust the tab's memory before the daemon refuses it. */
const MAX_FILE_BYTES = 256 * 1024 * 1024;
const TOO_LARGE = "The file is too large to send from a browser. Use the command tenon import.";

/** Files go one at a time, since each is held in memory and takes one of the browser's few connections. */
let queue: Promise<void> = Promise.resolve();
let lastKey = 0;

/** Imports go on after their view is left, and a failure is then a notification. */
export function useUploads(stackId: string | undefined): Uploads {
  const [uploads, setUploads] = useState<readonly Upload[]>([]);
  const isShown = useRef(false);
  useEffect(() => {
    isShown.current = true;
    return () => {
      isShown.current = false;
    };
  }, []);
  const add = (file: File, options: ReadOptions = {}): void => {
    const key = ++lastKey;
    const report = (state: Upload["state"], note?: string): void =>
      setUploads((all) => all.map((each) => (each.key === key ? { key, file, state, note } : each)));
    const askFirst = (event: Event): void => event.preventDefault();
    addEventListener("beforeunload", askFirst);
    setUploads((all) => [...all, { key, file, state: "waiting" }]);
    queue = queue.then(async () => {
      try {
        report("sending");
        if (file.size > MAX_FILE_BYTES) throw new Error(TOO_LARGE);
        const content = new Uint8Array(await file.arrayBuffer());
        const request = { ...options, name: file.name, content, sizeBytes: BigInt(content.length), stackId };
        const { document, operationId, sameNameId } = await call(uploadDocument, request);
        removeEventListener("beforeunload", askFirst);
        report("indexing");
        const { warnings, name } = await call(getDocument, { id: document?.id, stackId, wait: true });
        const notes = [
          !operationId && `The stack has this content already, as ${name}.`,
          sameNameId && "An earlier document has the same name, and stays.",
          ...warnings,
        ];
        report("imported", notes.filter(Boolean).join(" "));
      } catch (error) {
        const note = hasReason(error, Reason.PayloadTooLarge) ? TOO_LARGE : messageOf(error);
        report("failed", note);
        if (!isShown.current) notifyFailure(`${file.name} was not imported`, note);
      } finally {
        removeEventListener("beforeunload", askFirst);
        void invalidate(ImportService);
      }
    });
  };
  return {
    uploads,
    add,
    remove: (isUnwanted) => setUploads((all) => all.filter((each) => !isUnwanted(each))),
  };
}
