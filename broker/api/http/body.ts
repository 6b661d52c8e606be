// Reads a request's body within the limits on size and memory.
import type { IncomingMessage } from "node:http";
import type { TenonError } from "#sdk/errors";
import { invalidRequest, tooLarge } from "../../base/errors.js";
import { SMALL_BYTES } from "../../base/memory-budget.js";

/** Makes room for so many bytes. It gives a promise only if they have to wait. */
type Reserve = (bytes: number) => Promise<void> | undefined;

/** Each message of a stream begins with a byte of flags and its length. */
export const PREFIX_BYTES = 5;

/**
 * A body that is not small waits for room in memory. The rest of one that is too large is read and dropped,
 * so that its sender gets to see the refusal.
 */
export function readBody(request: IncomingMessage, maxBytes: number, reserve: Reserve): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const refuse = (): void => {
      request.removeAllListeners("data").removeAllListeners("end").resume();
      reject(largerThan(maxBytes));
    };
    if (request.destroyed) return reject(cutShort());
    const announced = Number(request.headers["content-length"] ?? maxBytes);
    if (announced > maxBytes) return refuse();
    const chunks: Buffer[] = [];
    let size = 0;
    let room: Promise<void> | undefined;
    request.on("data", (chunk: Buffer) => {
      size += chunk.length;
      if (size > maxBytes) return refuse();
      chunks.push(chunk);
      if (size <= SMALL_BYTES || size - chunk.length > SMALL_BYTES) return;
      room = reserve(announced);
      if (room) request.pause();
      room?.then(
        () => request.resume(),
        () => reject(cutShort()),
      );
    });
    const finish = (): void => resolve(Buffer.concat(chunks.splice(0)));
    request.on("end", () => (room ? room.then(finish, () => {}) : finish()));
    request.on("error", () => reject(cutShort()));
  });
}

/** The messages of a Connect or gRPC-Web stream, with their prefixes. Each waits for room before it is read. */
export async function* readEnvelopes(
  request: IncomingMessage,
  maxBytes: number,
  reserve: Reserve,
): AsyncGenerator<Buffer> {
  let chunks: Buffer[] = [];
  let size = 0;
  let length: number | undefined;
  try {
    for await (const chunk of request.iterator({ destroyOnReturn: false })) {
      chunks.push(chunk);
      size += chunk.length;
      while (size >= PREFIX_BYTES + (length ?? 0)) {
        const bytes = chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks);
        if (length === undefined) {
          chunks = [bytes];
          length = bytes.readUInt32BE(1);
          if (length > maxBytes) throw largerThan(maxBytes);
          await reserve(length);
        } else {
          const end = PREFIX_BYTES + length;
          [chunks, size, length] = [end < size ? [bytes.subarray(end)] : [], size - end, undefined];
          yield bytes.subarray(0, end);
        }
      }
    }
  } catch (error) {
    throw request.destroyed && !request.complete ? cutShort() : error;
  } finally {
    request.resume();
  }
  if (size > 0) throw cutShort();
}

function largerThan(maxBytes: number): TenonError {
  return tooLarge(`The body is larger than ${maxBytes} bytes (limits.max_payload_bytes)`);
}

function cutShort(): TenonError {
  return invalidRequest("The body was cut short");
}
