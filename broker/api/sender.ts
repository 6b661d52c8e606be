import type { Writable } from "node:stream";
import type { DescMessage } from "@bufbuild/protobuf";
import { writeEncoded } from "#sdk/wire/codec";
import type { OpenRequest } from "./open-requests.js";
import type { Send } from "./service.js";

const BEHIND_MESSAGES = 256;
const BEHIND_BYTES = 1024 * 1024;

/** Writes to a response stream, and keeps count of what its peer has not read. The stream emits "cancelled" at its end. */
export function sender(
  stream: Writable,
  encode: (response: unknown) => { readonly length: number },
  request: OpenRequest,
): Send<DescMessage> {
  let caughtUp: Promise<void> | undefined;
  let wake: (() => void) | undefined;
  const isBehind = (): boolean =>
    request.unreadBytes > BEHIND_BYTES || stream.writableLength >= BEHIND_MESSAGES;
  const wakeIfCaughtUp = (): void => {
    if (!request.isClosed && isBehind()) return;
    wake?.();
    caughtUp = wake = undefined;
  };
  stream.once("cancelled", wakeIfCaughtUp);

  const send = (response: unknown): Promise<void> => {
    if (request.isClosed || !stream.writable) return Promise.resolve();
    const bytes = encode(response);
    request.addUnread(bytes.length);
    const onWritten = (): void => {
      request.addUnread(-bytes.length);
      wakeIfCaughtUp();
    };
    if (bytes instanceof Uint8Array) writeEncoded(stream, bytes, onWritten);
    else stream.write(bytes, onWritten);
    if (!isBehind()) return Promise.resolve();
    caughtUp ??= new Promise((resolve) => {
      wake = resolve;
    });
    return caughtUp;
  };
  const ifKeepingUp = (response: unknown): void => {
    if (!isBehind() && !request.refusal(0)) void send(response);
  };
  return Object.assign(send, { ifKeepingUp, isBehind, refusal: (bytes: number) => request.refusal(bytes) });
}
