import type { Template } from "#gen/graph";
import type { Violation } from "#sdk/errors";
import { brokerError } from "../../base/errors.js";
import { fieldChecker, REQUIRED_LABEL } from "../../base/schemas/fields.js";
import { compileSchema, describeViolations, type Schema } from "../../base/schemas/schema.js";
import { ELEMENT_TYPES } from "./tables.js";

const MAX_PROPERTIES_DEPTH = 128;
const SCHEMAS_KEPT = 64;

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

/** Checks properties against templates, whose schemas take too long to compile for each write. */
export class PropertyChecks {
  readonly #compiled = new Map<string, Schema>();

  violations(propertiesJson: string, schemaJson: string): Violation[] {
    let schema = this.#compiled.get(schemaJson);
    if (!schema) {
      if (this.#compiled.size === SCHEMAS_KEPT) this.#compiled.clear();
      schema = compileSchema(schemaJson);
      this.#compiled.set(schemaJson, schema);
    }
    const result = schema.check(propertiesJson, { maxDepth: MAX_PROPERTIES_DEPTH, fillDefaults: false });
    return typeof result === "string" ? [] : result;
  }

  /** With no template, any object passes. */
  require(type: string, propertiesJson: string, template: Template | undefined): void {
    if (template && template.type !== type) {
      throw brokerError(
        "WRONG_TEMPLATE_TYPE",
        `The template ${JSON.stringify(template.name)} is for ${template.type}s, not ${type}s`,
      );
    }
    const violations = this.violations(propertiesJson, template?.schemaJson ?? "");
    if (violations.length === 0) return;
    const fault = template ? `do not fit the template ${JSON.stringify(template.name)}` : "are invalid";
    throw brokerError("INVALID_PROPERTIES", `The properties ${fault}: ${describeViolations(violations)}`, {
      violations,
    });
  }
}
