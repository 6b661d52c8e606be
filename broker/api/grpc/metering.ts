import { rawCallOf } from "./raw-call.js";

/** A gRPC message begins with a flag that says whether it is compressed, and its length. */
const PREFIX_BYTES = 5;
/** Deflate cannot do better than this. */
const MAX_COMPRESSION = 1032;

/**
 * Tells `reserve` how large each message of a call will be, as soon as its first bytes come. The rest is left
 * unread until any promise that this gives has settled. grpc-js itself shows a message only once it is whole.
 */
export function meterMessages(
  call: object,
  maxBytes: number,
  reserve: (bytes: number) => Promise<void> | undefined,
): void {
  const raw = rawCallOf(call);
  const { stream, handleDataFrame } = raw;
  let prefixRead = 0;
  let isCompressed = false;
  let length = 0;
  let isWaiting = false;
  const proceed = (): void => {
    isWaiting = false;
    stream.resume();
  };
  /** Gives the position in the frame up to which there is room. */
  const meter = (frame: Buffer): number => {
    let at = 0;
    while (at < frame.length && !isWaiting) {
      if (prefixRead < PREFIX_BYTES) {
        const byte = frame[at++] ?? 0;
        if (prefixRead++ === 0) isCompressed = byte === 1;
        else length = length * 256 + byte;
        if (prefixRead < PREFIX_BYTES) continue;
        // grpc-js refuses one that is too large, and keeps none of it.
        const bytes =
          length > maxBytes ? 0 : Math.min(isCompressed ? length * MAX_COMPRESSION : length, maxBytes);
        isWaiting = reserve(bytes)?.then(proceed, proceed) !== undefined;
      } else {
        const taken = Math.min(length, frame.length - at);
        at += taken;
        length -= taken;
      }
      if (length === 0) prefixRead = 0;
    }
    return at;
  };
  raw.handleDataFrame = (frame) => {
    const end = meter(frame);
    if (end > 0) handleDataFrame.call(raw, end === frame.length ? frame : frame.subarray(0, end));
    if (isWaiting) stream.pause();
    if (end < frame.length) stream.unshift(frame.subarray(end));
  };
}
