import { inspect } from "node:util";

/** What a promise is rejected with, or a stream ends in. It throws if there is no failure. */
export async function failureOf(work) {
  let value: unknown;
  try {
    if (Symbol.asyncIterator in work) for await (const _ of work);
    else value = await work;
  } catch (error) {
    return error;
  }
  throw new Error(`It succeeded with ${inspect(value).slice(0, 200)}`);
}
