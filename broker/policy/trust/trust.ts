import { isDeepStrictEqual } from "node:util";
import type { Knex } from "knex";
import { v7 as timeOrderedId } from "uuid";
import type { GetTrustHistoryRequest, GetTrustRequest, SetTrustRequest, TrustAssessment } from "#gen/trust";
import type { Limits } from "../../base/config/limits.js";
import { brokerError } from "../../base/errors.js";
import { Listeners } from "../../base/listeners.js";
import { NAME_RULE, SOURCE_PATTERN } from "../../base/names.js";
import { fieldChecker, REQUIRED_LABEL, range } from "../../base/schemas/fields.js";
import { type NewEvent, type Origin, recordEvents } from "../../store/events.js";
import { DEFAULT_SCORE, type SourceTrust } from "../../store/lineage/conditions.js";
import { Mirror, storeLater } from "../../store/mirror.js";
import { groupBy } from "../../store/rows.js";
import { inStack, PRINCIPALS } from "../../store/scopes.js";
import type { Store } from "../../store/store.js";
import type { BatchWrite } from "../../store/writer.js";
import { type Caller, originOf } from "../access/caller.js";
import { OPERATOR, type Principal } from "../access/principal.js";
import { readsOf } from "../access/read-set.js";
import { type Audit, OK } from "../audit/audit.js";
import type { Stacks } from "../stacks/stacks.js";
import {
  type AssessmentFilter,
  appendAssessments,
  appendUnlessOutdated,
  currentAssessments,
  type NewAssessment,
} from "./assessments.js";
import { type HistoryPage, readHistory } from "./history.js";
import { ReadTracker } from "./read-tracker.js";

export const GENERAL = "general";
export const MEMORY = "memory";
export { DEFAULT_SCORE };
/** Below this in the memory domain, a principal cannot write, and what it wrote is not read. */
export const MIN_SOURCE_SCORE = 0.3;

const checkQuery = fieldChecker<GetTrustRequest>({ entity: { notBlank: true } });
const checkAssessment = fieldChecker<SetTrustRequest>({
  entity: REQUIRED_LABEL,
  domain: REQUIRED_LABEL,
  evidence: { maxBytes: 64 * 1024 },
  score: range(0, 1),
});

/** Assessments of anything, and the trust in principals, which is cached because every call asks. */
export class Trust {
  /** From whom each caller has read, so that distrust can follow the data. */
  readonly reads: ReadTracker;
  readonly #store: Store;
  readonly #stacks: Stacks;
  readonly #mirror: Mirror;
  readonly #audit: Audit | undefined;
  readonly #listeners = new Listeners();
  readonly #append: BatchWrite<{ assessment: NewAssessment; origin: Origin }, string>;
  /** What the database last said of principals. */
  #stored: readonly TrustAssessment[] = [];
  /** Lowered scores hold from the moment that they are asked for, even if they cannot be stored. */
  readonly #unstored = new Set<NewAssessment>();
  /** The scores are kept by principal, and then by domain. */
  #scores = new Map<string, Map<string, number>>();

  private constructor(
    store: Store,
    stacks: Stacks,
    limits: Limits,
    reads: ReadTracker,
    audit: Audit | undefined,
  ) {
    this.reads = reads;
    this.#append = async (db, items) => {
      await recordEvents(
        db,
        items.map(({ assessment, origin }) => changed(origin, assessment.stack, assessment)),
      );
      return appendAssessments(
        db,
        items.map(({ assessment }) => assessment),
        limits.maxTrustHistoryBytes,
      );
    };
    this.#audit = audit;
    this.#mirror = new Mirror(store, "trust", () => this.#load());
    this.#store = store;
    this.#stacks = stacks;
  }

  static async open(store: Store, stacks: Stacks, limits: Limits, audit?: Audit): Promise<Trust> {
    const trust = new Trust(store, stacks, limits, await ReadTracker.open(store, limits), audit);
    await trust.#mirror.reload();
    return trust;
  }

  /** For a write that may assess principals, as only the operator can. What it changes is enforced and audited. */
  async change<Result>(
    action: string,
    work: (db: Knex, before: readonly TrustAssessment[]) => Promise<Result>,
    otherScopes: readonly string[] = [],
  ): Promise<Result> {
    const { result, changes } = await this.#mirror.write(
      async (db) => {
        const before = await ofPrincipals(db);
        const result = await work(db, before);
        const earlier = scoresIn(before);
        const changes = (await ofPrincipals(db))
          .map((after) => ({ ...after, was: earlier.get(after.entity)?.get(after.domain) }))
          .filter(({ was, score }) => was !== score);
        await recordEvents(
          db,
          changes.map((change) => changed({ source: OPERATOR.id }, null, change)),
        );
        return { result, changes };
      },
      { scopes: [PRINCIPALS, ...otherScopes] },
    );
    await Promise.all(
      changes.map(({ entity, domain, score, was }) => {
        const details = { entity, domain, before: was?.toString(), after: String(score) };
        return this.#audit?.record({ kind: "trust", principal: OPERATOR.id, action, details, outcome: OK });
      }),
    );
    return result;
  }

  /** Its own score, or that of the least trusted of those that cap it. */
  scoreFor({ id, cappedBy = [] }: Principal, domain: string): number {
    return cappedBy.reduce(
      (least, other) => Math.min(least, this.scoreOf(other, domain)),
      this.scoreOf(id, domain),
    );
  }

  /** The score in the domain, else in general, else 0.5. A general score of 0 overrides all. */
  scoreOf(principalId: string, domain: string): number {
    if (principalId === OPERATOR.id) return 1;
    const scores = this.#scores.get(principalId);
    const general = scores?.get(GENERAL) ?? DEFAULT_SCORE;
    return general === 0 ? 0 : (scores?.get(domain) ?? general);
  }

  /** In general, in memory, and in each other domain that it was assessed in. */
  scoresOf(principalId: string): Record<string, number> {
    const domains = [GENERAL, MEMORY, ...(this.#scores.get(principalId)?.keys() ?? [])];
    return Object.fromEntries(domains.map((domain) => [domain, this.scoreOf(principalId, domain)]));
  }

  /** Calls the listener when the trust in a principal changes. Gives a function that stops it. */
  onChange(listener: () => void): () => void {
    return this.#listeners.add(listener);
  }

  /** The trust in principals as sources of memories. Any that is left out has the default. */
  sourceScores(): Map<string, number> {
    return new Map([OPERATOR.id, ...this.#scores.keys()].map((id) => [id, this.scoreOf(id, MEMORY)]));
  }

  /** Gives the principals whose writing is left out of every read. */
  distrustedSources(): string[] {
    return [...this.#scores.keys()].filter((id) => this.scoreOf(id, MEMORY) < MIN_SOURCE_SCORE);
  }

  snapshot(): SourceTrust {
    return { distrusted: this.distrustedSources(), scores: this.sourceScores() };
  }

  /** The sources that a read leaves out. Only the operator may ask for none. */
  hiddenFrom(reader: Principal, includeDistrusted: boolean): string[] {
    if (!includeDistrusted) return this.distrustedSources();
    if (reader.kind === "operator") return [];
    throw brokerError("OPERATOR_ONLY", "Only the operator reads what distrusted sources wrote");
  }

  /** Throws unless the principal is trusted enough to write to a stack. */
  requireWriter(principal: Principal): void {
    const { id } = principal;
    const score = this.scoreFor(principal, MEMORY);
    if (score >= MIN_SOURCE_SCORE) return;
    throw brokerError(
      "TRUST_TOO_LOW",
      `The trust in ${id} is ${score} in the domain "${MEMORY}", and writing needs ${MIN_SOURCE_SCORE}`,
    );
  }

  /** Gives the assessment's id once it is on disk, or nothing when it has no stack to go in. */
  async set(caller: Caller, request: SetTrustRequest): Promise<string | undefined> {
    const { principal } = caller;
    const { entity, evidence } = request;
    const domain = request.domain || GENERAL;
    this.requireWriter(principal);
    if (namesPrincipal(entity) && principal.kind !== "operator") {
      throw brokerError("OPERATOR_ONLY", `Only the operator sets the trust in ${entity}`);
    }
    const score = checkedScore({ ...request, domain });
    const stack = this.#stackOf(caller, request);
    if (stack === undefined) return undefined;
    const assessment = {
      ...{ stack, entity, domain, score, evidence },
      id: timeOrderedId(),
      source: principal.id,
      createdAtMs: Date.now(),
    };
    if (stack !== null) {
      const cost = { ...inStack(stack), owner: principal.id, bytes: evidence?.length ?? 0 };
      return this.#stacks.explainLoss(
        stack,
        this.#store.writeBatched(this.#append, { assessment, origin: originOf(caller) }, cost),
      );
    }
    await this.#assessPrincipal(assessment);
    return assessment.id;
  }

  async #assessPrincipal(assessment: NewAssessment): Promise<void> {
    const { entity, domain, score } = assessment;
    const earlier = [...this.#unstored].filter((it) => it.entity === entity && it.domain === domain);
    const store = async (work: (db: Knex) => Promise<unknown>): Promise<void> => {
      await this.change("SetTrust", work);
      for (const settled of [...earlier, assessment]) this.#unstored.delete(settled);
      this.#updateScores();
    };
    const lowers = score < this.scoreOf(entity, domain) || earlier.some((it) => it.score === score);
    if (lowers) this.#unstored.add(assessment);
    this.#updateScores();
    await store((db) => appendAssessments(db, [assessment])).catch((error: unknown) => {
      if (!lowers) throw error;
      throw storeLater(`The trust in ${entity} is ${score} for ${domain}`, error, () =>
        store((db) => appendUnlessOutdated(db, assessment)),
      );
    });
  }

  /** What holds now for an entity, in the order of the domains' names. */
  async get(caller: Caller, request: GetTrustRequest): Promise<TrustAssessment[]> {
    const filter = this.#filter(caller, request, this.distrustedSources());
    const assessments = filter ? await this.#store.read((db) => currentAssessments(db, filter), caller) : [];
    await this.reads.note(caller, readsOf("assessment", assessments));
    return assessments;
  }

  async history(caller: Caller, request: GetTrustHistoryRequest): Promise<HistoryPage> {
    const filter = this.#filter(
      caller,
      request,
      this.hiddenFrom(caller.principal, request.includeDistrusted),
    );
    const olderStack = namesTrigger(request.entity)
      ? this.#stacks.resolve(caller, request.stackId)
      : undefined;
    if (!filter) return { assessments: [], nextPageToken: "" };
    const page = await readHistory(this.#store, { ...filter, olderStack }, request, caller);
    await this.reads.note(caller, readsOf("assessment", page.assessments));
    return page;
  }

  /** Undefined when there is no stack to read. */
  #filter(
    caller: Caller,
    request: GetTrustRequest | GetTrustHistoryRequest,
    hiddenSources: readonly string[],
  ): AssessmentFilter | undefined {
    const { entity } = request;
    const domain = request.domain === "" ? GENERAL : request.domain;
    checkQuery({ entity });
    const stack = this.#stackOf(caller, request);
    return stack === undefined ? undefined : { stack, entity, domain, hiddenSources };
  }

  /** Null for a principal, whose trust needs no stack. */
  #stackOf(
    caller: Caller,
    { entity, stackId }: Pick<GetTrustRequest, "entity" | "stackId">,
  ): string | null | undefined {
    const stack = this.#stacks.resolve(caller, stackId);
    return namesPrincipal(entity) ? null : stack;
  }

  async #load(): Promise<void> {
    this.#stored = await this.#store.read(ofPrincipals);
    this.#updateScores();
  }

  #updateScores(): void {
    const scores = scoresIn([...this.#stored, ...this.#unstored]);
    if (isDeepStrictEqual(scores, this.#scores)) return;
    this.#scores = scores;
    this.#listeners.emit();
  }
}

function changed(
  origin: Origin,
  stack: string | null,
  { entity, domain, score }: Pick<TrustAssessment, "entity" | "domain" | "score">,
): NewEvent {
  return { type: "trust.changed", origin, stack, data: { entity, domain, score } };
}

function ofPrincipals(db: Knex): Promise<TrustAssessment[]> {
  return currentAssessments(db, { stack: null });
}

function scoresIn(
  assessments: readonly Pick<TrustAssessment, "entity" | "domain" | "score">[],
): Map<string, Map<string, number>> {
  return new Map(
    Array.from(
      groupBy(assessments, ({ entity }) => entity),
      ([entity, own]) => [entity, new Map(own.map(({ domain, score }) => [domain, score]))],
    ),
  );
}

/** Also true of a near miss such as "Plugin:x", which is refused rather than stored to no effect. */
export function namesPrincipal(entity: string): boolean {
  return SOURCE_PATTERN.test(entity) || /^\s*(plugin|client):/i.test(entity);
}

/** Before there were triggers, such a name was an entity like any other, and a stack may still have its assessments. */
export function namesTrigger(entity: string): boolean {
  return entity.startsWith("trigger:") && namesPrincipal(entity);
}

export function checkedScore(
  request: SetTrustRequest,
  isOfPrincipal = namesPrincipal(request.entity),
): number {
  const { entity, domain, score } = request;
  checkAssessment(request, {
    score: score === undefined && "is required",
    ...(isOfPrincipal && principalProblems(entity, domain)),
  });
  return score ?? 0;
}

function principalProblems(entity: string, domain: string): Record<string, string | false> {
  const meant = [GENERAL, MEMORY].find((known) => known === domain.trim().toLowerCase()) ?? domain;
  return {
    entity:
      entity === OPERATOR.id
        ? "is the operator, whose trust is always 1"
        : !SOURCE_PATTERN.test(entity) && `must be "plugin:" or "client:", then ${NAME_RULE}`,
    domain: meant !== domain && `must be spelled "${meant}"`,
  };
}
