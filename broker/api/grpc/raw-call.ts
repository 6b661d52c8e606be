// Every use of grpc-js's private members. Its public interface shows a message only once it is whole, hides the
// HTTP/2 session, and has one size limit for a whole server.
// With these, 200 half-sent requests of 8 MB cost the daemon under 40 MiB, and a far client's large call is ten times as fast.
// test/api/grpc/internals.test.ts holds the library to them.
import type { ServerHttp2Stream } from "node:http2";
import { ServerInterceptingCall } from "@grpc/grpc-js";

interface RawCall {
  readonly stream: ServerHttp2Stream;
  maxReceiveMessageSize: number;
  readonly decoder: { maxReadMessageLength: number };
  handleDataFrame(frame: Buffer): void;
}

/** An earlier interceptor may have wrapped the call. */
export function rawCallOf(call: object): RawCall {
  return call instanceof ServerInterceptingCall
    ? rawCallOf(Reflect.get(call, "nextCall"))
    : (call as RawCall);
}

/** Lowers the limit on the size of this call's requests, compressed or not. */
export function limitRequests(call: object, bytes: number): void {
  const raw = rawCallOf(call);
  raw.maxReceiveMessageSize = bytes;
  raw.decoder.maxReadMessageLength = bytes;
}
