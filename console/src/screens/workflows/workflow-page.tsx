import { Button, SegmentedControl } from "@mantine/core";
import { useHotkeys } from "@mantine/hooks";
import { getRouteApi } from "@tanstack/react-router";
import { Play, Trash2 } from "lucide-react";
import { type ReactNode, useEffect, useMemo, useReducer, useState } from "react";
import { TriggerService } from "#gen/triggers";
import { WorkflowService } from "#gen/workflows";
import { Code } from "#sdk/errors";
import { useRpc } from "../../api/queries.js";
import { useCan } from "../../api/session.js";
import { BackLink } from "../../ui/back-link.js";
import { Page } from "../../ui/page.js";
import { StateBadge } from "../../ui/state-badge.js";
import { Empty, Loaded } from "../../ui/states.js";
import { useUnsavedGuard } from "../../ui/unsaved.js";
import { Builder } from "./builder/builder.js";
import { draftOf, isUnsaved, reduceDraft, type Stored } from "./model/draft.js";
import { asText, inputSchemaJsonOf, stepsOf } from "./model/file.js";
import { NEW_WORKFLOW, partIn, searchFor } from "./places.js";
import { RunDialog } from "./runs/run-dialog.js";
import { RunList } from "./runs/run-list.js";
import { RunView } from "./runs/run-view.js";
import { askAndRemove, useSaving } from "./saving.js";
import { IconButton } from "./side-panel.js";
import { TriggerList } from "./trigger-list.js";

const route = getRouteApi("/workflows/$name");
const { getWorkflow, addWorkflow, removeWorkflow } = WorkflowService.method;
const BLANK: Stored = { text: "name: untitled\nsteps: []\n", revision: "" };
const BACK = <BackLink to="/workflows">Workflows</BackLink>;

export function WorkflowPage(): ReactNode {
  const { name } = route.useParams();
  const isNew = name === NEW_WORKFLOW;
  const query = useRpc(getWorkflow, { name }, { enabled: !isNew });
  const { data } = query;
  const stored = useMemo(() => data && { text: data.yaml, revision: data.workflow?.revision ?? "" }, [data]);
  const isGone = query.error?.code === Code.NotFound;
  if (isNew) return <OpenWorkflow key={name} savedName={undefined} stored={BLANK} isGone={false} />;
  if (stored) return <OpenWorkflow key={name} savedName={name} stored={stored} isGone={isGone} />;
  return (
    <Page title={name} back={BACK}>
      {isGone ? (
        <Empty title="There is no such workflow">{query.error?.message}</Empty>
      ) : (
        <Loaded query={query}>{() => null}</Loaded>
      )}
    </Page>
  );
}

interface OpenWorkflowProps {
  readonly savedName: string | undefined;
  readonly stored: Stored;
  /** It was removed after the page had read it. */
  readonly isGone: boolean;
}

/** It holds the draft, which so outlasts a look at a run. */
function OpenWorkflow({ savedName, stored, isGone }: OpenWorkflowProps): ReactNode {
  const can = useCan();
  const search = route.useSearch();
  const navigate = route.useNavigate();
  const [draft, dispatch] = useReducer(reduceDraft, stored, draftOf);
  useEffect(() => dispatch({ type: "seen", stored }), [stored]);
  const hasChanges = isUnsaved(draft);
  useUnsavedGuard(hasChanges);
  const { save, isSaving, dialog } = useSaving(draft, dispatch, savedName);
  const canSave = can(addWorkflow) && (hasChanges || isGone);
  useHotkeys([["mod+S", () => canSave && void save()]], [], true);
  const [isAskingInput, setAskingInput] = useState(false);
  const [inputJson, setInputJson] = useState<string>();

  const name = savedName ?? asText(draft.file.name);
  const view = search.run ? "runs" : (search.view ?? "build");
  const views = [
    { value: "build", label: "Build" },
    { value: "runs", label: "Runs" },
    ...(can(TriggerService.method.listTriggers) ? [{ value: "triggers", label: "Triggers" }] : []),
  ];
  const show = (next: typeof search): Promise<void> =>
    navigate({ search: { hideYaml: search.hideYaml, ...next } });
  const remove = async (): Promise<void> => {
    const body = "Its triggers stop, and it is no longer a tool. Its runs stay. This cannot be undone.";
    if (await askAndRemove(name, `Remove ${name}?`, body))
      await navigate({ to: "/workflows", ignoreBlocker: true });
  };

  return (
    <Page
      fill
      title={name || "New workflow"}
      back={BACK}
      badge={
        <>
          {isGone && <StateBadge tone="bad">Removed</StateBadge>}
          {hasChanges && (
            <StateBadge tone="warning">
              {can(addWorkflow) ? "Unsaved changes" : "Only the operator can save changes"}
            </StateBadge>
          )}
        </>
      }
      actions={
        <>
          <SegmentedControl
            aria-label="View"
            mr="xs"
            data={views}
            value={view}
            onChange={(value) => show({ view: value === "runs" || value === "triggers" ? value : undefined })}
          />
          <Button
            variant="default"
            leftSection={<Play size={14} aria-hidden />}
            disabled={stepsOf(draft.file).length === 0}
            onClick={() => setAskingInput(true)}
          >
            Run
          </Button>
          {can(addWorkflow) && (
            <Button disabled={!canSave} loading={isSaving} onClick={save}>
              Save
            </Button>
          )}
          {savedName && !isGone && can(removeWorkflow) && (
            <IconButton icon={Trash2} label="Remove the workflow" onClick={remove} />
          )}
        </>
      }
    >
      {view === "build" && <Builder draft={draft} dispatch={dispatch} savedName={savedName} />}
      {view === "triggers" && <TriggerList savedName={savedName} />}
      {view === "runs" && !search.run && (
        <RunList name={name} state={search.state} onFilter={(state) => show({ view: "runs", state })} />
      )}
      {search.run && (
        <RunView
          key={search.run}
          id={search.run}
          current={partIn(search)}
          onShow={(part) => show({ run: search.run, ...searchFor(part) })}
          onList={() => show({ view: "runs" })}
          onRunAgain={(json) => {
            setInputJson(json);
            setAskingInput(true);
          }}
        />
      )}
      {dialog}
      <RunDialog
        isOpen={isAskingInput}
        name={name}
        draftYaml={hasChanges || isGone || !savedName ? draft.text : undefined}
        schemaJson={inputSchemaJsonOf(draft.file)}
        json={inputJson}
        onChange={setInputJson}
        onClose={() => setAskingInput(false)}
        onStarted={(run) => show({ run })}
      />
    </Page>
  );
}
