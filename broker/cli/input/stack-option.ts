import { Option } from "commander";

export interface StackOption {
  readonly stack?: string;
}

export function stackOption(): Option {
  return new Option("--stack <name>", "the stack to work on, instead of the active one");
}
