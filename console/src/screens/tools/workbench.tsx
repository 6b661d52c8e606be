import { Alert, Button, Group, Stack, Tabs, Text } from "@mantine/core";
import { getRouteApi } from "@tanstack/react-router";
import { Play, Square } from "lucide-react";
import { type ReactNode, useEffect, useMemo, useRef, useState } from "react";
import type { Tool } from "#gen/tools";
import { defaultsOf } from "../../form/schema.js";
import { SchemaForm } from "../../form/schema-form.js";
import { confirm } from "../../ui/confirm.js";
import { TextLink } from "../../ui/links.js";
import { Panel } from "../../ui/page.js";
import { CopyAs } from "./copy-as.js";
import { Definition } from "./definition.js";
import { useDraft } from "./draft.js";
import type { PastCall } from "./past-call.js";
import { Results } from "./results.js";
import { MAX_RUNNING, type Run, startRun, useRuns } from "./runs.js";
import { StackPicker } from "./stack-picker.js";
import styles from "./tools.module.css";
import { standingViolations } from "./violations.js";

const route = getRouteApi("/tools/$id");
const MOST_EXAMPLES = 8;

interface WorkbenchProps {
  readonly tool: Tool;
  readonly past: PastCall | undefined;
}

/** A tool's input on one side, and on the other what becomes of it. */
export function Workbench({ tool, past }: WorkbenchProps): ReactNode {
  const { inputSchemaJson = "", examplesJson = [], destructive } = tool.definition ?? {};
  const search = route.useSearch();
  const navigate = route.useNavigate();
  const setSearch = (change: typeof search): void =>
    void navigate({
      to: "/tools/$id",
      params: { id: tool.id },
      search: (old: typeof search) => ({ ...old, ...change }),
      replace: true,
      resetScroll: false,
    });

  const allRuns = useRuns();
  const runs = allRuns.filter((run) => run.tool === tool.id);
  const [latest] = runs;
  const running = allRuns.filter(({ end }) => !end);
  const isRunning = latest !== undefined && !latest.end;
  const isBlocked = isRunning || running.length >= MAX_RUNNING;

  const source = past ?? latest;
  const draft = useDraft(() => source?.inputJson ?? defaultsOf(inputSchemaJson));
  const [stack, setStack] = useState(search.stack ?? source?.stackId ?? "");
  const chooseStack = (chosen: string): void => {
    setStack(chosen);
    setSearch({ stack: chosen || undefined });
  };
  const request = { tool: tool.id, inputJson: draft.json.trim() && draft.json, stackId: stack || undefined };

  const [error, sentJson = ""] = [latest?.end?.error, latest?.inputJson];
  const violations = useMemo(
    () => standingViolations(error, sentJson, draft.json),
    [error, sentJson, draft.json],
  );
  const form = useRef<HTMLDivElement>(null);
  const outcome = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (error) form.current?.querySelector("[aria-invalid=true]")?.scrollIntoView({ block: "nearest" });
  }, [error]);

  const run = async (): Promise<void> => {
    if (isBlocked) return;
    const body = "This tool says that it may delete or overwrite what cannot be brought back.";
    if (destructive && !(await confirm({ title: `Run ${tool.id}?`, body, action: "Run" }))) return;
    draft.markRun();
    if (search.tab) setSearch({ tab: undefined });
    // In a narrow window the result lies below the form.
    outcome.current?.scrollIntoView({ block: "nearest" });
    await startRun(request);
  };

  return (
    <div className={styles.workbench}>
      <Panel flush>
        <Stack gap="sm" p="md">
          {past && (
            <Alert color={past.caveat ? "yellow" : "blue"} p="xs" role="status">
              {past.caveat ?? "The input is that of a past call. Check it before you run it again."}
            </Alert>
          )}
          <div ref={form} className={styles.form} {...draft.watchers}>
            <SchemaForm
              label="Input"
              schemaJson={inputSchemaJson}
              json={draft.json}
              onChange={draft.edit}
              violations={violations}
              onSubmit={run}
            />
          </div>
          <Group gap={6}>
            {examplesJson.slice(0, MOST_EXAMPLES).map((json, index) => (
              <Button key={index} variant="light" size="compact-xs" onClick={() => draft.replace(json)}>
                Example {index + 1}
              </Button>
            ))}
            <Button
              variant="subtle"
              color="gray"
              size="compact-xs"
              ml="auto"
              onClick={() => draft.replace(defaultsOf(inputSchemaJson))}
            >
              Reset
            </Button>
          </Group>
        </Stack>
        <div className={styles.actions}>
          {/* It is not disabled outright, which would take the keyboard's focus from it. */}
          <Button
            leftSection={<Play size={15} aria-hidden />}
            title="Ctrl-Enter"
            aria-disabled={isBlocked}
            data-disabled={isBlocked || undefined}
            onClick={run}
          >
            Run
          </Button>
          {isRunning && (
            <Button variant="default" leftSection={<Square size={13} aria-hidden />} onClick={latest.cancel}>
              Cancel
            </Button>
          )}
          <StackPicker value={stack} onChange={chooseStack} />
          {isBlocked && !isRunning && <TooMany running={running} />}
        </div>
      </Panel>
      <div ref={outcome} className={styles.outcome}>
        <Panel flush>
          <Tabs
            value={search.tab ?? "result"}
            keepMounted={false}
            onChange={(tab) => setSearch({ tab: tab === "copy" || tab === "schema" ? tab : undefined })}
            classNames={{ tab: styles.tab, panel: styles.tabPanel }}
          >
            <Tabs.List>
              <Tabs.Tab value="result">Result</Tabs.Tab>
              <Tabs.Tab value="copy">Copy as</Tabs.Tab>
              <Tabs.Tab value="schema">Schemas</Tabs.Tab>
            </Tabs.List>
            <Tabs.Panel value="result">
              <Results key={latest?.number} runs={runs} json={draft.json} onRestore={draft.replace} />
            </Tabs.Panel>
            <Tabs.Panel value="copy">
              <CopyAs
                request={request}
                format={search.as ?? "command"}
                onFormat={(as) => setSearch({ as })}
              />
            </Tabs.Panel>
            <Tabs.Panel value="schema">
              <Definition tool={tool} />
            </Tabs.Panel>
          </Tabs>
        </Panel>
      </div>
    </div>
  );
}

function TooMany({ running }: { readonly running: readonly Run[] }): ReactNode {
  return (
    <Text size="xs" c="dimmed" w="100%">
      A tab runs {MAX_RUNNING} calls at a time. Wait for one of these, or cancel it:
      {running.map(({ tool }) => (
        <TextLink key={tool} to="/tools/$id" params={{ id: tool }} ml={6}>
          {tool}
        </TextLink>
      ))}
    </Text>
  );
}
