import { SECRET_SCHEMA, type SecretReference } from "./secrets.js";

export interface MetricsSection {
  listen: string;
  token?: SecretReference;
}

export interface TracingSection {
  endpoint: string;
  headers?: Record<string, SecretReference>;
  sample_ratio?: number;
  service_name?: string;
}

export const TRACING_DEFAULTS = { sample_ratio: 1, service_name: "tenon" };

export const METRICS_SCHEMA = {
  type: "object",
  additionalProperties: false,
  required: ["listen"],
  properties: {
    listen: { type: "string", description: "HOST:PORT" },
    token: SECRET_SCHEMA,
  } satisfies Record<keyof MetricsSection, object>,
};

export const TRACING_SCHEMA = {
  type: "object",
  additionalProperties: false,
  required: ["endpoint"],
  properties: {
    endpoint: { type: "string" },
    headers: { type: "object", additionalProperties: SECRET_SCHEMA },
    sample_ratio: { type: "number", minimum: 0, maximum: 1 },
    service_name: { type: "string", minLength: 1 },
  } satisfies Record<keyof TracingSection, object>,
};
