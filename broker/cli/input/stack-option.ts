import { Option } from "commander";
import type { TenonError } from "#sdk/errors";
import { brokerError } from "../../base/errors.js";

export interface StackOption {
  readonly stack?: string;
}

export function stackOption(): Option {
  return new Option("--stack <name>", "the stack to work on, instead of the active one");
}

/** To a plugin, a write with no stack is no error. Someone who typed it needs to be told. */
export function noStackError(): TenonError {
  const message =
    "No stack is active, so nothing was changed. Name one with --stack, or run `tenon stack use`.";
  return brokerError("NO_STACK", message);
}
