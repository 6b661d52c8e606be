import { createHmac, timingSafeEqual } from "node:crypto";
import type { TenonError } from "#sdk/errors";
import { brokerError } from "../../base/errors.js";

export interface Delivery {
  readonly body: Buffer;
  /** The names are in lower case. */
  readonly headers: Readonly<Record<string, string | string[] | undefined>>;
}

const STANDARD = "webhook-signature";
const GITHUB = "x-hub-signature-256";
/** As Standard Webhooks' own libraries allow, either way. */
const TOLERANCE_MS = 5 * 60_000;

export function isSigned(headers: Delivery["headers"]): boolean {
  return STANDARD in headers || GITHUB in headers;
}

/** Gives what tells this delivery from others, which is always something that was signed. Throws BAD_SIGNATURE. */
export function verify({ body, headers }: Delivery, secret: string): string {
  const header = (name: string): string => String(headers[name] ?? "");
  if (!(STANDARD in headers)) {
    const mac = createHmac("sha256", secret).update(body).digest("hex");
    if (equals(header(GITHUB).toLowerCase(), `sha256=${mac}`)) return `github ${mac}`;
    throw badSignature();
  }
  const [id, timestamp] = [header("webhook-id"), header("webhook-timestamp")];
  const encoded = secret.replace(/^whsec_/, "");
  // Buffer.from would skip what is not base64, which could leave a key that anyone can guess.
  if (!id || !/^[\w+/-]{8,}={0,2}$/.test(encoded)) throw badSignature();
  const mac = createHmac("sha256", Buffer.from(encoded, "base64"))
    .update(`${id}.${timestamp}.`)
    .update(body)
    .digest("base64");
  if (
    !header(STANDARD)
      .split(" ")
      .some((given) => equals(given, `v1,${mac}`))
  )
    throw badSignature();
  if (/^\d+$/.test(timestamp) && Math.abs(Date.now() - Number(timestamp) * 1000) <= TOLERANCE_MS)
    return `standard ${id}`;
  throw brokerError("BAD_SIGNATURE", "webhook-timestamp is more than 5 minutes from the broker's time");
}

/** One answer for every cause, so that a stranger learns nothing of which workflows there are. */
export function badSignature(): TenonError {
  return brokerError("BAD_SIGNATURE", "The signature does not fit the secret of a webhook at this path");
}

function equals(given: string, expected: string): boolean {
  const [a, b] = [Buffer.from(given), Buffer.from(expected)];
  return a.length === b.length && timingSafeEqual(a, b);
}
