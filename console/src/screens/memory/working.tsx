import { Alert, Button, Group, Progress, SegmentedControl, Text } from "@mantine/core";
import { getRouteApi, useNavigate } from "@tanstack/react-router";
import type { ReactNode } from "react";
import { LoadFormat, MemoryService } from "#gen/memory";
import { useRpc } from "../../api/queries.js";
import { excerpt } from "../../text/excerpt.js";
import { formatCount } from "../../text/format.js";
import { CodeView } from "../../ui/code-view.js";
import { errorAt } from "../../ui/field-errors.js";
import { FilterInput } from "../../ui/filter-input.js";
import { Loaded } from "../../ui/states.js";
import { MemoryFrame } from "./frame.js";
import { useStack } from "./stack.js";

const route = getRouteApi("/memory/working");
const MAX_UINT32 = 2 ** 32 - 1;

export function WorkingMemoryPage(): ReactNode {
  return (
    <MemoryFrame section="Working memory">
      <WorkingMemory />
    </MemoryFrame>
  );
}

function WorkingMemory(): ReactNode {
  const [{ budget, format }, navigate] = [route.useSearch(), useNavigate()];
  const query = useRpc(MemoryService.method.loadMemory, {
    stackId: useStack(),
    // The daemon says what is wrong with any number that the request can hold.
    budget: budget && Math.min(Math.max(budget, 0), MAX_UINT32),
    format: format ? LoadFormat.JSON : LoadFormat.MARKDOWN,
  });
  const budgetError = errorAt(query.error, "/budget");
  return (
    <>
      <Group gap="xs" align="flex-start">
        <Text c="dimmed" flex="1 1 280px">
          The most useful memories that fit the budget, exactly as a model is given them. Superseded, suspect
          and hidden ones are left out.
        </Text>
        <FilterInput
          type="number"
          aria-label="Budget in tokens"
          w={170}
          leftSection={<Text c="dimmed">Budget</Text>}
          leftSectionWidth={68}
          leftSectionPointerEvents="none"
          placeholder={query.data && String(query.data.budget)}
          value={budget?.toString()}
          error={budgetError}
          onChange={(text) =>
            navigate({
              to: ".",
              search: (old: object) => ({ ...old, budget: text ? Math.round(Number(text)) : undefined }),
            })
          }
        />
        <SegmentedControl
          aria-label="Format"
          data={["Markdown", "JSON"]}
          value={format ? "JSON" : "Markdown"}
          onChange={(name) =>
            navigate({
              to: ".",
              search: (old: object) => ({ ...old, format: name === "JSON" ? ("json" as const) : undefined }),
            })
          }
        />
        <Button variant="default" loading={query.isRefetching} onClick={() => query.refetch()}>
          Load again
        </Button>
      </Group>
      {!budgetError && (
        <Loaded query={query}>
          {({ text, usedTokens, budget, more, missingParts }) => (
            <>
              <div>
                <Progress aria-label="Budget used" value={(100 * usedTokens) / budget} size="sm" />
                <Text size="xs" c="dimmed" mt={6}>
                  {formatCount(usedTokens)} of {formatCount(budget)} tokens.
                  {more.length > 0 && ` More did not fit: ${more.join(", ")}.`}
                </Text>
              </div>
              {missingParts.map(({ plugin, reason, message }) => (
                <Alert
                  key={plugin}
                  color="yellow"
                  flex="none"
                  title={`The part of ${plugin} is missing (${reason})`}
                >
                  <span className="prose">{excerpt(message, 1000)}</span>
                </Alert>
              ))}
              <CodeView label="Working memory" text={text} maxHeight="max(240px, 100dvh - 300px)" />
            </>
          )}
        </Loaded>
      )}
    </>
  );
}
