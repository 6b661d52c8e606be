import { Option } from "commander";

export interface DistrustedOption {
  readonly includeDistrusted?: boolean;
}

export function distrustedOption(): Option {
  return new Option("--include-distrusted", "also what distrusted sources wrote");
}
