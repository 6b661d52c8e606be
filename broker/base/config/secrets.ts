import { readFileSync } from "node:fs";
import { decode } from "#decode";
import { messageOf, type TenonError } from "#sdk/errors";
import { brokerError } from "../errors.js";

/** Where a secret lies: in a variable of the daemon's environment, or in a file. */
export type SecretReference = { env: string } | { file: string };

/** One server in a desktop client's list of MCP servers, whose credentials are a plugin's secrets. */
export interface SecretSource {
  readonly file: string;
  readonly server: string;
}

export const SECRET_SOURCE_SCHEMA = {
  type: "object",
  additionalProperties: false,
  required: ["file", "server"],
  properties: { file: { type: "string", minLength: 1 }, server: { type: "string" } },
};

export const SECRET_SCHEMA = {
  type: "object",
  description: "{ env: VARIABLE } or { file: PATH }",
  additionalProperties: false,
  minProperties: 1,
  maxProperties: 1,
  properties: { env: { type: "string", minLength: 1 }, file: { type: "string", minLength: 1 } },
};

export function readSecret(reference: SecretReference, env: NodeJS.ProcessEnv): string {
  if ("env" in reference) {
    const value = env[reference.env];
    if (typeof value === "string") return value;
    throw unavailable(`the variable ${reference.env} is not set in the daemon's environment`);
  }
  try {
    return decode(readFileSync(reference.file)).replace(/\r?\n$/, "");
  } catch (error) {
    throw unavailable(`cannot read the secret in ${reference.file}: ${messageOf(error)}`);
  }
}

function unavailable(message: string): TenonError {
  return brokerError("SECRET_UNAVAILABLE", message);
}
