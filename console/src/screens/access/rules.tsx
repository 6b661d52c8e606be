import { Button, Group, Stack, Text, TextInput } from "@mantine/core";
import { Scale } from "lucide-react";
import { type FormEvent, type ReactNode, useState } from "react";
import { AdminService, type Rule } from "#gen/admin";
import { usePagedRpc, useRpcMutation } from "../../api/queries.js";
import type { Column } from "../../ui/data-table.js";
import { Panel } from "../../ui/page.js";
import { PagedTable } from "../../ui/paged.js";
import { StateBadge, type Tone } from "../../ui/state-badge.js";
import { Empty, Failed } from "../../ui/states.js";
import { AccessFrame } from "./frame.js";

const { listRules, checkRules } = AdminService.method;
const DECISIONS: Readonly<Record<string, [Tone, string]>> = {
  allow: ["good", "Allow"],
  deny: ["bad", "Deny"],
  ask: ["warning", "Ask a person"],
};
const code = (text: string): ReactNode => <span className="mono">{text}</span>;
const patterns = (list: string[], all: string): ReactNode =>
  ["", "*"].includes(list.join()) ? all : code(list.join(", "));

const COLUMNS: Column<Rule>[] = [
  { title: "Rule", width: 60, cell: ({ number }) => number },
  { title: "Tools", cell: ({ tools }) => patterns(tools, "Every tool") },
  { title: "Callers", cell: ({ callers }) => patterns(callers, "Everyone") },
  { title: "If", cell: ({ condition }) => (condition ? code(condition) : "Always") },
  { title: "Then", cell: ({ decision }) => <Decision decision={decision} /> },
  { title: "Reason", wideOnly: true, cell: ({ reason }) => reason },
];

export function RulesPage(): ReactNode {
  return (
    <AccessFrame
      section="Rules"
      intro={
        <>
          The first rule that matches a call decides it. To change them, edit {code("rules")} in config.yaml
          and run {code("tenon reload")}.
        </>
      }
    >
      <div>
        <Rules />
      </div>
      <div>
        <RuleCheck />
      </div>
    </AccessFrame>
  );
}

function Decision({ decision }: { readonly decision: string }): ReactNode {
  const [tone, word] = DECISIONS[decision] ?? ["neutral", decision];
  return <StateBadge tone={tone}>{word}</StateBadge>;
}

function Rules(): ReactNode {
  const query = usePagedRpc(listRules, {}, "rules");
  const empty = (
    <Empty icon={Scale} title="No rules">
      Every call that its caller is permitted goes ahead. This rule would hold deletions for approval:{" "}
      {code('{ tools: "*.delete_*", then: ask }')}
    </Empty>
  );
  return (
    <Panel flush>
      <PagedTable
        label="Rules"
        query={query}
        columns={COLUMNS}
        rowKey={({ number }) => String(number)}
        empty={empty}
      />
    </Panel>
  );
}

function RuleCheck(): ReactNode {
  const [draft, setDraft] = useState({ tool: "", caller: "", inputJson: "{}" });
  const check = useRpcMutation(checkRules);
  const input = (name: keyof typeof draft): object => ({
    value: draft[name],
    onChange({ target }: { target: { value: string } }): void {
      setDraft({ ...draft, [name]: target.value });
      check.reset();
    },
  });
  const submit = (event: FormEvent): void => {
    event.preventDefault();
    check.mutate({ tool: draft.tool.trim(), caller: draft.caller.trim(), inputJson: draft.inputJson });
  };
  return (
    <Panel
      title="Try a call"
      actions={
        <Text size="xs" c="dimmed">
          It says which rule would decide, and calls nothing.
        </Text>
      }
    >
      <form onSubmit={submit}>
        <Stack gap="sm">
          <Group gap="xs" align="flex-end">
            <TextInput
              label="Tool"
              placeholder="files.write_file"
              required
              flex="1 1 180px"
              {...input("tool")}
            />
            <TextInput
              label="Caller"
              placeholder="operator, or client:name"
              flex="1 1 180px"
              {...input("caller")}
            />
            <TextInput
              label="Input, as JSON"
              flex="2 1 260px"
              classNames={{ input: "mono" }}
              {...input("inputJson")}
            />
            <Button type="submit" variant="default" loading={check.isPending}>
              Check
            </Button>
          </Group>
          {check.error && <Failed error={check.error} />}
          {check.data && (
            <Group gap="xs" role="status">
              <Decision decision={check.data.decision} />
              <span className="prose">
                {check.data.rule > 0 ? `Rule ${check.data.rule} decides` : "No rule matches"}
                {check.data.reason && `: ${check.data.reason}`}
              </span>
            </Group>
          )}
        </Stack>
      </form>
    </Panel>
  );
}
