import type { Template } from "#gen/graph";
import type { Violation } from "#sdk/errors";
import { brokerError } from "../../base/errors.js";
import { fieldChecker, REQUIRED_LABEL } from "../../base/schemas/fields.js";
import { compileSchema, describeViolations, type Schema } from "../../base/schemas/schema.js";
import { ELEMENT_TYPES } from "./tables.js";

const MAX_PROPERTIES_DEPTH = 128;
const SCHEMAS_KEPT = 128;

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

const checkTemplateLimits = fieldChecker<TemplateFields>({
  name: REQUIRED_LABEL,
  type: { enum: ELEMENT_TYPES },
  description: { maxBytes: 64 * 1024 },
  schemaJson: { maxBytes: 256 * 1024 },
});

export function checkTemplateFields(fields: TemplateFields): void {
  checkTemplateLimits(fields);
  if (fields.schemaJson !== undefined) compileSchema(fields.schemaJson);
}

/** A template's schema takes too long to compile for each write. */
const compiledSchemas = new Map<string, Schema>();

export function propertyViolations(propertiesJson: string, schemaJson: string): Violation[] {
  let schema = compiledSchemas.get(schemaJson);
  if (!schema) {
    if (compiledSchemas.size === SCHEMAS_KEPT) compiledSchemas.clear();
    schema = compileSchema(schemaJson);
    compiledSchemas.set(schemaJson, schema);
  }
  const result = schema.check(propertiesJson, { maxDepth: MAX_PROPERTIES_DEPTH, fillDefaults: false });
  return typeof result === "string" ? [] : result;
}

/** With no template, any object passes. */
export function checkProperties(type: string, propertiesJson: string, template: Template | undefined): void {
  if (template && template.type !== type) {
    throw brokerError(
      "WRONG_TEMPLATE_TYPE",
      `The template ${JSON.stringify(template.name)} is for ${template.type}s, not ${type}s`,
    );
  }
  const violations = propertyViolations(propertiesJson, template?.schemaJson ?? "");
  if (violations.length === 0) return;
  const fault = template ? `do not fit the template ${JSON.stringify(template.name)}` : "are invalid";
  throw brokerError("INVALID_PROPERTIES", `The properties ${fault}: ${describeViolations(violations)}`, {
    violations,
  });
}
