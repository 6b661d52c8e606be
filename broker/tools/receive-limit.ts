import type { TenonError } from "#sdk/errors";
import { ITEM_OVERHEAD_BYTES } from "#sdk/wire/batcher";
import type { Limits } from "../base/config/limits.js";
import { brokerError } from "../base/errors.js";
import type { Json } from "../base/json/binary.js";
import { isLongerThan } from "./payload.js";

const MIB = 1024 * 1024;

/** The largest gRPC message that a plugin or client takes. A larger one would end its whole stream. */
export class ReceiveLimit {
  readonly bytes: number;

  constructor(bytes = 4 * MIB) {
    this.bytes = bytes;
  }

  /** Whether an item fits whose only large part is this, or this many bytes. */
  fits(part: Json | number): boolean {
    const room = this.bytes - ITEM_OVERHEAD_BYTES;
    if (typeof part === "string") return !isLongerThan(room, part);
    return (typeof part === "number" ? part : part.wireBytes) <= room;
  }

  /** The length to tell a Batcher. For a peer that cannot take a full batch, each item travels alone. */
  batchedLength(textLength: number): number {
    return this.bytes < MIB ? Infinity : textLength;
  }
}

/** A plugin's one stream cannot be paused for one slow reader, so what a reader leaves unread has a limit. */
export function checkUnread(unreadBytes: number, limits: Limits): TenonError | undefined {
  const maxBytes = Math.max(limits.maxWaitingBytes, limits.maxPayloadBytes);
  if (unreadBytes <= maxBytes) return undefined;
  const message = `Over ${maxBytes} bytes of output are unread (limits.max_waiting_bytes)`;
  return brokerError("READER_TOO_SLOW", message, { mayHaveRun: true });
}
