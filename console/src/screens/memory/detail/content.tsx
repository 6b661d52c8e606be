import { Grid, Group, Stack, Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { Memory } from "#gen/memory";
import { readable } from "../../../text/excerpt.js";
import { CodeView } from "../../../ui/code-view.js";
import { CopyButton } from "../../../ui/copy-button.js";
import { TextLink } from "../../../ui/links.js";
import { Facts, Panel } from "../../../ui/page.js";
import { Time } from "../../../ui/time.js";
import { SourceLink } from "../../access/source-link.js";
import { draftOf, KINDS, kindOf } from "../record.js";
import { useStack } from "../stack.js";

/** A longer text gets a box that scrolls. */
const MAX_PROSE_LENGTH = 3000;

/** What the memory says, and what is known about it. */
export function Content({ memory }: { readonly memory: Memory }): ReactNode {
  const { id, record, source, contributors, createdAt, updatedAt, interactionCount } = memory;
  const [stack, draft] = [useStack(), draftOf(record)];
  const filter = (name: "tag" | "context" | "thread", value: string | undefined): ReactNode =>
    value && (
      <TextLink key={value} to="/memory" search={{ stack, [name]: value }}>
        {readable(value)}
      </TextLink>
    );
  const inRow = (items: ReactNode[] = []): ReactNode =>
    items.length > 0 && <Group gap="0 12px">{items}</Group>;
  const linkTo = (other: string): ReactNode => (
    <TextLink key={other} to="/memory/$id" params={{ id: other }} search={{ stack }} className="mono">
      {readable(other)}
    </TextLink>
  );
  const linksTo = (ids: string[] = []): ReactNode => inRow([...new Set(ids)].filter(Boolean).map(linkTo));
  return (
    <Grid>
      <Grid.Col span={{ base: 12, md: 7 }} display="grid">
        <Panel>
          <Stack gap="sm">
            {KINDS[kindOf(record)].fields.map(({ path, label, isMain }) => {
              const text = draft[path];
              return (
                text && (
                  <div key={path}>
                    <Text size="xs" c="dimmed">
                      {label}
                    </Text>
                    {text.length > MAX_PROSE_LENGTH ? (
                      <CodeView label={label} text={text} />
                    ) : (
                      <Text size={isMain ? "md" : "sm"} className="prose">
                        {readable(text)}
                      </Text>
                    )}
                  </div>
                )
              );
            })}
          </Stack>
        </Panel>
      </Grid.Col>
      <Grid.Col span={{ base: 12, md: 5 }} display="grid">
        <Panel>
          <Facts
            facts={{
              Source: inRow(
                [...new Set([source, ...contributors])].map((each) => (
                  <SourceLink key={each} source={each} />
                )),
              ),
              Written: <Time value={createdAt} absolute />,
              Updated: updatedAt && <Time value={updatedAt} absolute />,
              Interactions: interactionCount > 0 && interactionCount,
              Occurred: record?.occurredAt && <Time value={record.occurredAt} absolute />,
              Stack: stack,
              Tags: inRow([...new Set(record?.tags)].map((tag) => filter("tag", tag))),
              Context: filter("context", record?.context),
              Thread: filter("thread", record?.thread),
              "Derived from": linksTo(record?.derivedFrom),
              Corrects: linksTo(record?.supersedes),
              Id: (
                <Group gap={2} wrap="nowrap" my={-4}>
                  <span className="mono">{id}</span>
                  <CopyButton text={id} label="Copy the id" />
                </Group>
              ),
            }}
          />
        </Panel>
      </Grid.Col>
    </Grid>
  );
}
