import type { AdminService, ListRulesRequest } from "#gen/admin";
import type { Limits } from "../../base/config/limits.js";
import { brokerError, invalidRequest } from "../../base/errors.js";
import { SOURCE_PATTERN, SOURCE_RULE } from "../../base/names.js";
import { sizeOfPage, takePage } from "../../base/paging.js";
import { fieldChecker } from "../../base/schemas/fields.js";
import type { WorkerPool } from "../../base/workers/pool.js";
import type { Catalog } from "../../plugins/catalog.js";
import { newCaller } from "../../policy/access/caller.js";
import { OPERATOR } from "../../policy/access/principal.js";
import type { Rules } from "../../policy/rules/rules.js";
import { checkInput } from "../../tools/payload.js";
import type { Pins } from "../../tools/pins.js";
import type { ToolRegistry } from "../../tools/registry.js";
import type { Rpcs } from "../service.js";

export interface GovernanceDeps {
  readonly registry: ToolRegistry;
  readonly rules: Rules;
  readonly pins: Pins;
  readonly limits: Limits;
  readonly workers: WorkerPool;
}

type GovernanceRpcs = Pick<
  Rpcs<typeof AdminService>,
  "listRules" | "checkRules" | "listWithheldTools" | "acceptTools"
>;

const checkRulesPage = fieldChecker<ListRulesRequest>({
  pageToken: { pattern: "^\\d{0,5}$", message: "is not one that a listing gave" },
});

/** The part of AdminService that is about rules and pinned tools. */
export function governanceRpcs(deps: GovernanceDeps, catalog: Catalog): GovernanceRpcs {
  const { registry, rules, pins } = deps;
  return {
    listRules(request) {
      checkRulesPage(request);
      const numbered = rules.inForce.map(({ tools, callers, condition = "", decision, reason }, index) => ({
        ...{ number: index + 1, tools: [...tools], callers: [...callers] },
        ...{ condition, decision, reason },
      }));
      const { page, continueAfter } = takePage(
        numbered.slice(Number(request.pageToken)),
        sizeOfPage(request.pageSize),
        (rule) => Buffer.byteLength(JSON.stringify(rule)),
      );
      return { rules: page, nextPageToken: continueAfter?.number.toString() ?? "" };
    },
    async checkRules({ tool: toolId, inputJson, caller }) {
      const id = caller || OPERATOR.id;
      if (!SOURCE_PATTERN.test(id)) throw invalidRequest(`The caller has to be ${SOURCE_RULE}`);
      const tool = registry.get(toolId);
      if (!tool)
        throw (
          catalog.explainMissing(toolId) ??
          brokerError("TOOL_NOT_FOUND", `There is no tool "${toolId.slice(0, 200)}"`)
        );
      const owner = OPERATOR.id;
      const call = { owner, inputJson: await checkInput(tool, inputJson, { owner }, deps) };
      // The rules go by a principal's id alone.
      return (await rules.decide(newCaller({ ...OPERATOR, id }), tool, call)) ?? { decision: "allow" };
    },
    listWithheldTools: ({ name }) => ({
      tools: catalog.get(name).registrations.withheld.map((tool) => pins.compare(tool)),
    }),
    async acceptTools({ name, digests }) {
      const shown = new Set(digests);
      const tools = catalog
        .get(name)
        .registrations.withheld.filter((tool) => shown.has(pins.compare(tool).digest));
      if (tools.length < shown.size)
        throw brokerError(
          "TOOL_WITHHELD",
          `A tool of ${name} has changed since it was shown, so none was accepted`,
        );
      await pins.accept(tools);
      return {};
    },
  };
}
