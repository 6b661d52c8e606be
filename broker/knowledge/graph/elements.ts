import type { Knex } from "knex";
import type { DeleteGraphItemRequest, GetGraphItemRequest, GetGraphItemsRequest } from "#gen/graph";
import type { PageRequest } from "../../base/paging.js";
import type { Caller } from "../../policy/access/caller.js";
import { toColumn } from "../../store/rows.js";
import { type GraphAccess, newItemRow, type Scope, type Transaction, writableRow } from "./access.js";
import {
  checkElementFields,
  checkIds,
  checkProperties,
  type ElementFields,
  type FindViolations,
} from "./checks.js";
import { recordChange } from "./events.js";
import { countRows, itemsById, matching, type Page, readPage, requireRow } from "./reading.js";
import { type ElementRow, type Table, type View, visible } from "./tables.js";
import { requireTemplate } from "./templates.js";

/** How nodes and edges differ. `Extra` is what a new one needs besides the common fields. */
export interface ElementKind<Row extends ElementRow, Item, Extra> {
  readonly table: Table<Row, Item>;
  complete(transaction: Transaction, row: ElementRow, extra: Extra): Promise<Row>;
  onStored?(db: Knex, row: Row): Promise<void>;
  onDeleted?(db: Knex, row: Row): Promise<void>;
}

interface Selection extends Scope {
  readonly label?: string | undefined;
  readonly templateId?: string | undefined;
  readonly sourceNodeId?: string | undefined;
  readonly targetNodeId?: string | undefined;
}

/** Reads and writes either nodes or edges for a caller. */
export class Elements<Row extends ElementRow, Item extends { id: string }, Extra> {
  readonly #kind: ElementKind<Row, Item, Extra>;
  readonly #table: Table<Row, Item>;
  readonly #access: GraphAccess;

  constructor(kind: ElementKind<Row, Item, Extra>, access: GraphAccess) {
    this.#kind = kind;
    this.#table = kind.table;
    this.#access = access;
  }

  create(caller: Caller, request: ElementFields & Scope & Extra & { label: string }): Promise<Item> {
    checkElementFields(request);
    const check = async (transaction: Transaction, find: FindViolations): Promise<ElementRow> => {
      const common = {
        ...newItemRow(transaction),
        label: toColumn(request.label),
        template_id: request.templateId || null,
        properties: request.propertiesJson || "{}",
      };
      await this.#checkTemplate(transaction.db, transaction.view, common, find);
      return common;
    };
    return this.#access.checkedWrite(caller, request, check, async (transaction, common) => {
      const { db } = transaction;
      const row = await this.#kind.complete(transaction, common, request);
      await db(this.#table.name).insert(row);
      await recordChange(transaction, "created", row);
      await this.#kind.onStored?.(db, row);
      return this.#table.toItem(row);
    });
  }

  get(caller: Caller, request: GetGraphItemRequest): Promise<Item> {
    return this.#access.read(caller, request, async (db, view) =>
      this.#table.toItem(await requireRow(db, this.#table, view, request.id)),
    );
  }

  getMany(caller: Caller, request: GetGraphItemsRequest): Promise<Item[]> {
    checkIds(request);
    return this.#access.read(caller, request, (db, view) =>
      itemsById(db, this.#table, view, request.ids, this.#access.answerSize()),
    );
  }

  list(caller: Caller, request: Selection & PageRequest): Promise<Page<Item>> {
    return this.#access.read(caller, request, (db, view) =>
      readPage(this.#table, this.#selected(db, view, request), request),
    );
  }

  count(caller: Caller, request: Selection): Promise<number> {
    return this.#access.read(caller, request, (db, view) => countRows(this.#selected(db, view, request)));
  }

  update(caller: Caller, request: ElementFields & Scope & { id: string }): Promise<Item> {
    const { id, label, templateId, propertiesJson } = request;
    checkElementFields(request);
    const check = async (
      transaction: Transaction,
      find: FindViolations,
    ): Promise<{ row: Row; changes: object }> => {
      const { db, view } = transaction;
      const before = await writableRow(transaction, this.#table, id);
      const changes = {
        label: toColumn(label) ?? before.label,
        template_id: (templateId ?? before.template_id) || null,
        properties: (propertiesJson ?? before.properties) || "{}",
        updated_at: Date.now(),
      };
      const row = { ...before, ...changes };
      // An element must still fit its current template, even if that template is now hidden.
      const templates = row.template_id === before.template_id ? { ...view, hiddenSources: [] } : view;
      await this.#checkTemplate(db, templates, row, find);
      return { row, changes };
    };
    return this.#access.checkedWrite(caller, request, check, async (transaction, { row, changes }) => {
      const { db, view } = transaction;
      await recordChange(transaction, "updated", row);
      await db(this.#table.name).where({ stack: view.stack, id }).update(changes);
      await this.#kind.onStored?.(db, row);
      return this.#table.toItem(row);
    });
  }

  delete(caller: Caller, request: DeleteGraphItemRequest): Promise<void> {
    return this.#access.write(caller, request, async (transaction) => {
      const row = await writableRow(transaction, this.#table, request.id);
      await recordChange(transaction, "deleted", row);
      await transaction.db(this.#table.name).where({ stack: row.stack, id: row.id }).delete();
      await this.#kind.onDeleted?.(transaction.db, row);
    });
  }

  async #checkTemplate(
    db: Knex,
    view: View,
    { template_id, properties }: ElementRow,
    find: FindViolations,
  ): Promise<void> {
    const template = template_id === null ? undefined : await requireTemplate(db, view, template_id);
    await checkProperties(this.#table.noun, properties, template, find);
  }

  #selected(db: Knex, view: View, selection: Selection): Knex.QueryBuilder {
    return matching(visible(db, this.#table, view), {
      label: toColumn(selection.label) ?? undefined,
      template_id: selection.templateId,
      source_node_id: selection.sourceNodeId,
      target_node_id: selection.targetNodeId,
    });
  }
}
