import type { Template } from "#gen/graph";
import type { Violation } from "#sdk/errors";
import { brokerError } from "../../base/errors.js";
import { fieldChecker, REQUIRED_LABEL } from "../../base/schemas/fields.js";
import {
  CHECK_JSON,
  describeViolations,
  type JsonCheck,
  VALIDATE_SCHEMA,
} from "../../base/schemas/schema.js";
import type { RunTask } from "../../base/workers/task.js";
import { ELEMENT_TYPES } from "./tables.js";

const MAX_PROPERTIES_DEPTH = 128;

/** The fields of a node or an edge. An update leaves some out. */
export interface ElementFields {
  readonly label?: string | undefined;
  readonly templateId?: string | undefined;
  readonly propertiesJson?: string | undefined;
}

type TemplateFields = {
  readonly [Name in "name" | "type" | "description" | "schemaJson"]?: string | undefined;
};

export const checkIds = fieldChecker<{ ids: string[] }>({ ids: { maxItems: 1000 } });

export const checkElementFields = fieldChecker<ElementFields>({
  label: REQUIRED_LABEL,
  propertiesJson: { maxBytes: 1024 * 1024 },
});

export const checkTemplateLimits = fieldChecker<TemplateFields>({
  name: REQUIRED_LABEL,
  type: { enum: ELEMENT_TYPES },
  description: { maxBytes: 64 * 1024 },
  schemaJson: { maxBytes: 256 * 1024 },
});

/** Finds what is wrong with an element's properties. */
export type FindViolations = (propertiesJson: string, schemaJson: string) => Promise<Violation[]>;

export async function checkTemplateFields(fields: TemplateFields, run: RunTask): Promise<void> {
  checkTemplateLimits(fields);
  if (fields.schemaJson !== undefined) await run(VALIDATE_SCHEMA, { json: fields.schemaJson });
}

export function violationsFinder(run: RunTask): FindViolations {
  return async (propertiesJson, schemaJson) =>
    violationsIn(await run(CHECK_JSON, propertiesCheck(propertiesJson, schemaJson)));
}

export function propertiesCheck(json: string, schemaJson: string): JsonCheck {
  return { schema: { json: schemaJson }, json, maxDepth: MAX_PROPERTIES_DEPTH, fillDefaults: false };
}

export function violationsIn(checked: ReturnType<typeof CHECK_JSON.run>): Violation[] {
  return Array.isArray(checked) ? checked : [];
}

/** With no template, any object passes. */
export async function checkProperties(
  type: string,
  propertiesJson: string,
  template: Template | undefined,
  find: FindViolations,
): Promise<void> {
  if (template && template.type !== type) {
    throw brokerError(
      "WRONG_TEMPLATE_TYPE",
      `The template ${JSON.stringify(template.name)} is for ${template.type}s, not ${type}s`,
    );
  }
  const violations = await find(propertiesJson, template?.schemaJson ?? "");
  if (violations.length === 0) return;
  const fault = template ? `do not fit the template ${JSON.stringify(template.name)}` : "are invalid";
  throw brokerError("INVALID_PROPERTIES", `The properties ${fault}: ${describeViolations(violations)}`, {
    violations,
  });
}
