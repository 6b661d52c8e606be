import { Group, Stack, Text, Title } from "@mantine/core";
import type { UseQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";
import type { GetTrustImpactResponse, TrustImpact } from "#gen/trust";
import { excerpt } from "../../../text/excerpt.js";
import { formatCount } from "../../../text/format.js";
import { TextLink } from "../../../ui/links.js";
import { Panel } from "../../../ui/page.js";
import { StateBadge } from "../../../ui/state-badge.js";
import { Loaded } from "../../../ui/states.js";

const GROUPS = [
  { field: "written", tone: "bad", effect: "Hidden", which: "that it wrote" },
  { field: "derived", tone: "bad", effect: "Hidden", which: "that others derived from its writing" },
  { field: "suspect", tone: "warning", effect: "Suspect", which: "whose writers drew on it" },
  { field: "restored", tone: "good", effect: "Restored", which: "whose correction no longer holds" },
] as const;

const counted = (count: number, one: string, many = `${one}s`): string =>
  `${formatCount(count)} ${count === 1 ? one : many}`;

interface ImpactProps {
  readonly source: string;
  readonly query: UseQueryResult<GetTrustImpactResponse>;
}

export function Impact({ source, query }: ImpactProps): ReactNode {
  return (
    <Panel title={query.data?.distrusted ? "What distrusting it does now" : "What distrusting it would do"}>
      <Loaded query={query}>
        {({ stacks }) =>
          stacks.length === 0 ? (
            <Text c="dimmed">Nothing that is stored depends on it. A distrusted source cannot write.</Text>
          ) : (
            <Stack gap="lg">
              {stacks.map((impact) => (
                <InStack key={impact.stackId} source={source} impact={impact} />
              ))}
            </Stack>
          )
        }
      </Loaded>
    </Panel>
  );
}

function InStack({ source, impact }: { readonly source: string; readonly impact: TrustImpact }): ReactNode {
  const { stackId: stack, documents, nodes, edges } = impact;
  const others = Object.entries({ document: documents, node: nodes, edge: edges }).filter(
    ([, count]) => count > 0,
  );
  return (
    <Stack gap="sm">
      <Group justify="space-between">
        <Title order={3} size="sm">
          In the stack {stack}
        </Title>
        {!!impact.written?.count && (
          <TextLink to="/memory" search={{ stack, source }}>
            List all that it wrote
          </TextLink>
        )}
      </Group>
      {GROUPS.map(({ field, tone, effect, which }) => {
        const { count = 0, examples = [] } = impact[field] ?? {};
        return (
          count > 0 && (
            <Effect key={field} badge={<StateBadge tone={tone}>{effect}</StateBadge>}>
              <Text fw={500}>
                {counted(count, "memory", "memories")} {which}
              </Text>
              {examples.map(({ id, content }) => (
                <Text key={id} truncate>
                  <TextLink to="/memory/$id" params={{ id }} search={{ stack }}>
                    {excerpt(content)}
                  </TextLink>
                </Text>
              ))}
              {examples.length > 0 && count > examples.length && (
                <Text c="dimmed">and {formatCount(count - examples.length)} more</Text>
              )}
            </Effect>
          )
        );
      })}
      {others.length > 0 && (
        <Effect badge={<StateBadge tone="bad">Hidden</StateBadge>}>
          <Text fw={500}>{others.map(([name, count]) => counted(count, name)).join(", ")}</Text>
        </Effect>
      )}
    </Stack>
  );
}

function Effect({ badge, children }: { readonly badge: ReactNode; readonly children: ReactNode }): ReactNode {
  return (
    <Group align="flex-start" wrap="nowrap" gap="xs">
      <Group w={90} flex="none">
        {badge}
      </Group>
      <Stack gap={2} miw={0}>
        {children}
      </Stack>
    </Group>
  );
}
