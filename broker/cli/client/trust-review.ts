import type { Command } from "commander";
import {
  GetTrustImpactResponseSchema,
  type TrustImpact,
  TrustService,
  type TrustSuggestion,
  TrustSuggestionSchema,
} from "#gen/trust";
import { parseCount, parsePrincipal, type StackOption } from "../input/options.js";
import { type JsonOption, jsonOption, printMessage, printMessages } from "../terminal/json.js";
import { note, oneLine, print, printTable } from "../terminal/output.js";
import { clientCommand, withDaemon } from "./connection.js";
import { countOfMemories } from "./stack.js";

interface ImpactOptions extends StackOption, JsonOption {
  readonly limit?: number;
}

interface SuggestOptions extends JsonOption {
  readonly apply?: boolean;
}

export function addReviewCommands(trust: Command): void {
  clientCommand(trust, "impact")
    .description("show what distrusting a source would hide and mark")
    .argument("<source>", "plugin:NAME, client:NAME or trigger:NAME", parsePrincipal)
    .option("--limit <count>", "how many examples of each sort to show (default: 10)", parseCount)
    .option("--stack <name>", "only this stack, instead of all")
    .addOption(jsonOption())
    .action(async (source: string, { limit, stack, json }: ImpactOptions, command: Command) => {
      const impact = await withDaemon(command, (daemon) =>
        daemon.stub(TrustService).getTrustImpact({ source, limit, stackId: stack }),
      );
      if (json) return printMessage(GetTrustImpactResponseSchema, impact);
      if (impact.stacks.length === 0) return print(`Nothing that is read now depends on ${source}`);
      const heading = impact.distrusted
        ? `${source} is distrusted, which does this`
        : `Distrusting ${source} would do this`;
      await print(
        impact.stacks
          .map((it) => [`${heading} in the stack ${it.stackId}:`, ...linesOf(it)].join("\n"))
          .join("\n\n"),
      );
    });

  clientCommand(trust, "suggest")
    .description("propose scores from corrections and approvals")
    .argument("[sources...]", "only these, such as plugin:NAME")
    .option("--apply", "set the proposed scores")
    .addOption(jsonOption())
    .action((sources: string[], { apply, json }: SuggestOptions, command: Command) =>
      withDaemon(command, async (daemon) => {
        const service = daemon.stub(TrustService);
        const { suggestions } = await service.listTrustSuggestions({ sources });
        await (json ? printMessages(TrustSuggestionSchema, suggestions) : printSuggestions(suggestions));
        const changes = suggestions.filter(({ current, suggested }) => current !== suggested);
        if (!apply && changes.length > 0) note("Nothing was changed. To set these scores, add --apply.");
        for (const { source, domain, suggested, evidence } of apply ? changes : []) {
          await service.setTrust({
            entity: source,
            domain,
            score: suggested,
            evidence: `Suggested: ${evidence}`,
          });
          note(`Set the trust in ${source} to ${suggested} for ${domain}`);
        }
      }),
    );
}

function linesOf({ written, derived, suspect, restored, documents, nodes, edges }: TrustImpact): string[] {
  const groups = [
    ["Hide what it wrote", written],
    ["Hide what is derived from that", derived],
    ["Mark as suspect", suspect],
    ["Bring back what was superseded", restored],
  ] as const;
  const others = Object.entries({ documents, nodes, edges }).filter(([, count]) => count > 0);
  return [
    ...groups.flatMap(([action, affected]) =>
      affected?.count
        ? [
            `  ${action}: ${countOfMemories(affected.count)}`,
            ...affected.examples.map(
              ({ id, source, content }) => `    ${id}  ${source}  ${oneLine(content)}`,
            ),
          ]
        : [],
    ),
    ...others.map(([name, count]) => `  Hide its ${name}: ${count}`),
  ];
}

function printSuggestions(suggestions: readonly TrustSuggestion[]): Promise<void> {
  return printTable({
    headings: ["SOURCE", "DOMAIN", "NOW", "SUGGESTED", "EVIDENCE"],
    rows: suggestions.map((it) => [it.source, it.domain, `${it.current}`, `${it.suggested}`, it.evidence]),
    whenEmpty: "No such source has written a memory or asked for an approval.",
  });
}
