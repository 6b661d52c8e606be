import { create } from "@bufbuild/protobuf";
import { type Template, TemplateSchema } from "#gen/graph";
import type { ElementType } from "./tables.js";

const TEXT = { type: "string" };
const URI = { type: "string", format: "uri" };
const DATE = { type: "string", format: "date" };
const TIME = { type: "string", anyOf: [{ format: "date" }, { format: "date-time" }] };

/** In every stack. Stored nodes and edges rely on them, so none may go and no schema may tighten. */
export const SYSTEM_TEMPLATES: readonly Template[] = [
  template("person", "node", "A human being", { email: { ...TEXT, format: "email" }, born: DATE }),
  template("organization", "node", "A company, team or institution", { url: URI }),
  template("place", "node", "Somewhere in the world", {
    address: TEXT,
    latitude: { type: "number", minimum: -90, maximum: 90 },
    longitude: { type: "number", minimum: -180, maximum: 180 },
  }),
  template("event", "node", "Something that happens at a time", { start: TIME, end: TIME }),
  template("document", "node", "A page, file, book or message", { url: URI, text: TEXT }),
  template("concept", "node", "An idea or topic", { aliases: { type: "array", items: TEXT } }),
  template("related_to", "edge", "The two have to do with each other", { weight: { type: "number" } }),
  template("part_of", "edge", "The source belongs to the target", { role: TEXT }),
  template("mentions", "edge", "The source speaks of the target", { quote: TEXT }),
];

export function systemTemplate(id: string): Template | undefined {
  return SYSTEM_TEMPLATES.find((template) => template.id === id);
}

function template(id: string, type: ElementType, description: string, properties: object): Template {
  const schemaJson = JSON.stringify({ type: "object", properties: { description: TEXT, ...properties } });
  return create(TemplateSchema, {
    ...{ id, name: id, type, description, schemaJson },
    isSystem: true,
    source: "system",
  });
}
