import { create } from "@bufbuild/protobuf";
import type { Knex } from "knex";
import {
  type CountTemplatesRequest,
  type CreateTemplateRequest,
  type DeleteTemplateRequest,
  type GetGraphItemRequest,
  type GetGraphItemsRequest,
  type ListTemplatesRequest,
  type Template,
  TemplateSchema,
  type UpdateTemplateRequest,
} from "#gen/graph";
import { brokerError } from "../../base/errors.js";
import { describeViolations } from "../../base/schemas/schema.js";
import type { Caller } from "../../policy/access/caller.js";
import { toColumn } from "../../store/rows.js";
import { type GraphAccess, newItemRow, type Transaction, writableRow } from "./access.js";
import { checkIds, checkTemplateFields, checkTemplateLimits, type FindViolations } from "./checks.js";
import { countRows, itemsById, matching, type Page, readPage, requireRow, rowsAfter } from "./reading.js";
import {
  EDGES,
  type ElementRow,
  type ElementType,
  NODES,
  TEMPLATES,
  type TemplateRow,
  type View,
  visible,
} from "./tables.js";

const TEXT = { type: "string" };
const URI = { type: "string", format: "uri" };
const DATE = { type: "string", format: "date" };
const TIME = { type: "string", anyOf: [{ format: "date" }, { format: "date-time" }] };

/** Every stack has these. Stored nodes and edges rely on them, so never remove one or tighten its schema. */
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

function systemTemplate(id: string): Template | undefined {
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

export async function requireTemplate(db: Knex, view: View, id: string): Promise<Template> {
  return systemTemplate(id) ?? TEMPLATES.toItem(await requireRow(db, TEMPLATES, view, id));
}

/** Reads and writes templates for a caller. The system's templates are listed before a stack's own. */
export class Templates {
  readonly #access: GraphAccess;

  constructor(access: GraphAccess) {
    this.#access = access;
  }

  async create(caller: Caller, request: CreateTemplateRequest): Promise<Template> {
    await checkTemplateFields(request, this.#access.tasksOf(caller));
    return this.#access.write(caller, request, async (transaction) => {
      const row: TemplateRow = {
        ...newItemRow(transaction),
        name: toColumn(request.name),
        type: request.type as ElementType,
        description: toColumn(request.description),
        schema: request.schemaJson.trim(),
      };
      await transaction.db(TEMPLATES.name).insert(row);
      return TEMPLATES.toItem(row);
    });
  }

  get(caller: Caller, request: GetGraphItemRequest): Promise<Template> {
    return this.#access.read(caller, request, (db, view) => requireTemplate(db, view, request.id));
  }

  async getMany(caller: Caller, request: GetGraphItemsRequest): Promise<Template[]> {
    checkIds(request);
    const stored = await this.#access.read(caller, request, (db, view) =>
      itemsById(db, TEMPLATES, view, request.ids, this.#access.answerSize()),
    );
    const byId = new Map([...SYSTEM_TEMPLATES, ...stored].map((template) => [template.id, template]));
    return request.ids.flatMap((id) => byId.get(id) ?? []);
  }

  list(caller: Caller, request: ListTemplatesRequest): Promise<Page<Template>> {
    const { type } = request;
    checkTemplateLimits({ type });
    return this.#access.read(caller, request, (db, view) =>
      readPage(TEMPLATES, matching(visible(db, TEMPLATES, view), { type }), request, systemOfType(type)),
    );
  }

  async count(caller: Caller, request: CountTemplatesRequest): Promise<number> {
    const { type } = request;
    checkTemplateLimits({ type });
    const stored = await this.#access.read(caller, request, (db, view) =>
      countRows(matching(visible(db, TEMPLATES, view), { type })),
    );
    return systemOfType(type).length + stored;
  }

  async update(caller: Caller, request: UpdateTemplateRequest): Promise<Template> {
    const { id, name, description, schemaJson } = request;
    await checkTemplateFields(request, this.#access.tasksOf(caller));
    const check = async (
      transaction: Transaction,
      find: FindViolations,
    ): Promise<{ after: TemplateRow; changes: object }> => {
      const before = await writableTemplate(transaction, id);
      const changes = {
        name: toColumn(name) ?? before.name,
        description: toColumn(description) ?? before.description,
        schema: schemaJson?.trim() ?? before.schema,
        updated_at: Date.now(),
      };
      const after = { ...before, ...changes };
      if (after.schema !== before.schema) await checkExistingElements(transaction.db, after, find);
      return { after, changes };
    };
    return this.#access.checkedWrite(caller, request, check, async ({ db, view }, { after, changes }) => {
      await db(TEMPLATES.name).where({ stack: view.stack, id }).update(changes);
      return TEMPLATES.toItem(after);
    });
  }

  delete(caller: Caller, request: DeleteTemplateRequest): Promise<void> {
    return this.#access.write(caller, request, async (transaction) => {
      const { db } = transaction;
      const row = await writableTemplate(transaction, request.id);
      const users = await countRows(elementsUsing(db, row));
      if (users > 0 && !request.force) {
        throw brokerError(
          "TEMPLATE_IN_USE",
          `The template ${row.name} is used by ${users} ${row.type}${users === 1 ? "" : "s"}. Delete it with force to leave them without one`,
        );
      }
      await elementsUsing(db, row).update({ template_id: null, updated_at: Date.now() });
      await db(TEMPLATES.name).where({ stack: row.stack, id: row.id }).delete();
    });
  }
}

function systemOfType(type: string | undefined): Template[] {
  return SYSTEM_TEMPLATES.filter((template) => type === undefined || template.type === type);
}

function writableTemplate(transaction: Transaction, id: string): Promise<TemplateRow> {
  if (!systemTemplate(id)) return writableRow(transaction, TEMPLATES, id);
  throw brokerError("SYSTEM_TEMPLATE", `The template "${id}" comes with Tenon, and cannot change`);
}

/** This includes hidden elements, since their source may be trusted again. */
function elementsUsing(db: Knex, { stack, id, type }: TemplateRow): Knex.QueryBuilder {
  return db(type === "node" ? NODES.name : EDGES.name).where({ stack, template_id: id });
}

async function checkExistingElements(db: Knex, template: TemplateRow, find: FindViolations): Promise<void> {
  for await (const { id, properties } of rowsAfter<ElementRow>(elementsUsing(db, template), "properties")) {
    const violations = await find(properties, template.schema);
    if (violations.length === 0) continue;
    throw brokerError(
      "TEMPLATE_IN_USE",
      `The ${template.type} ${id} uses the template, and would not fit the new schema: ${describeViolations(violations)}`,
      { violations },
    );
  }
}
