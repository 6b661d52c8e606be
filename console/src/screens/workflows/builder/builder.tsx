import { Alert, Button } from "@mantine/core";
import { useHotkeys } from "@mantine/hooks";
import { getRouteApi } from "@tanstack/react-router";
import { FileCode, Plus, Redo2, Settings2, Undo2 } from "lucide-react";
import { type Dispatch, type ReactNode, useMemo, useState } from "react";
import { useLiveTools } from "../../tools/queries.js";
import { Canvas } from "../canvas/canvas.js";
import type { Status } from "../canvas/elements.js";
import type { Draft, DraftAction } from "../model/draft.js";
import { addStep } from "../model/edits.js";
import { setIn, stepIdsOf } from "../model/file.js";
import { linksOf } from "../model/links.js";
import { type Part, type Problem, partOf } from "../model/problems.js";
import { partIn, searchFor } from "../places.js";
import { IconButton, useSidePanel } from "../side-panel.js";
import { useCheck } from "../use-check.js";
import styles from "../workspace.module.css";
import { type Editor, EditorContext } from "./editor.js";
import { OutputPanel } from "./output-panel.js";
import { ProblemList } from "./problem-list.js";
import { SettingsPanel } from "./settings-panel.js";
import { StartPanel } from "./start-panel.js";
import { stepActions } from "./step-actions.js";
import { StepPanel } from "./step-panel.js";
import { ToolPicker } from "./tool-picker.js";
import { YamlColumn } from "./yaml-column.js";

interface BuilderProps {
  readonly draft: Draft;
  readonly dispatch: Dispatch<DraftAction>;
  readonly savedName: string | undefined;
}

/** What a tool is being chosen for: a new step, which may follow another, or a step that is there. */
type Picking = { readonly after?: string | undefined; readonly replacing?: number };

const route = getRouteApi("/workflows/$name");

/** The canvas, the panel of what is chosen on it, and the YAML. All three show and edit one text. */
export function Builder({ draft, dispatch, savedName }: BuilderProps): ReactNode {
  const { text, file, isReadable } = draft;
  const search = route.useSearch();
  const navigate = route.useNavigate();
  const [picking, setPicking] = useState<Picking>();
  const [revealed, setRevealed] = useState<{ line: number }>();
  const panel = useSidePanel((part) => navigate({ search: (old) => ({ ...old, ...searchFor(part) }) }));
  const showYaml = (isShown: boolean): Promise<void> =>
    navigate({ search: (old) => ({ ...old, hideYaml: !isShown || undefined }), replace: true });

  useLiveTools();
  const ids = stepIdsOf(file);
  const hasSteps = ids.length > 0;
  const check = useCheck(text);
  // That a new workflow has no steps yet is no mistake.
  const problems = useMemo(
    () => check.problems.filter(({ path }) => hasSteps || path !== "/steps"),
    [check.problems, hasSteps],
  );
  const links = useMemo(() => linksOf(file, check.outlines), [file, check.outlines]);
  const editor: Editor = {
    file,
    links,
    problems,
    edit: (change, field) => dispatch({ type: "edited", change, field }),
  };
  const actions = stepActions(editor, panel.close);
  const current = partIn(search);

  // In a field these keys are the field's own, and an open dialog asks about the text as it is.
  const travel = (type: "undone" | "redone") => (): void => {
    if (!document.querySelector("[role=dialog]")) dispatch({ type });
  };
  useHotkeys([
    ["mod+Z", travel("undone")],
    ["mod+shift+Z", travel("redone")],
  ]);

  const statusOf = (part: Part): Status | undefined => {
    const count = problems.filter((problem) => partOf(problem) === part).length;
    return count > 0 ? { tone: "bad", text: count === 1 ? "1 problem" : `${count} problems` } : undefined;
  };
  const openProblem = async (problem: Problem): Promise<void> => {
    const part = partOf(problem);
    if (part !== undefined && isReadable) return panel.open(part);
    await showYaml(true);
    setRevealed({ line: problem.line });
  };
  const pick = (tool: string): void => {
    const { after, replacing } = picking ?? {};
    editor.edit((each) =>
      replacing === undefined ? addStep(each, tool, after) : setIn(each, ["steps", replacing, "tool"], tool),
    );
    setPicking(undefined);
    void panel.open(replacing ?? ids.length);
  };

  return (
    <EditorContext value={editor}>
      <div ref={panel.ref} className={styles.workspace}>
        <div className={`${styles.column} ${styles.canvasColumn}`}>
          <div className={styles.bar}>
            <Button
              variant="light"
              size="xs"
              leftSection={<Plus size={14} aria-hidden />}
              disabled={!isReadable}
              onClick={() => setPicking({})}
            >
              Add step
            </Button>
            <Button
              variant="subtle"
              color="gray"
              size="xs"
              px={8}
              mr="auto"
              leftSection={<Settings2 size={14} aria-hidden />}
              disabled={!isReadable}
              onClick={() => panel.open("settings")}
            >
              Settings
            </Button>
            <IconButton
              icon={Undo2}
              label="Undo"
              disabled={draft.past.length === 0}
              onClick={() => dispatch({ type: "undone" })}
            />
            <IconButton
              icon={Redo2}
              label="Redo"
              disabled={draft.future.length === 0}
              onClick={() => dispatch({ type: "redone" })}
            />
            {search.hideYaml && (
              <IconButton icon={FileCode} label="Show the YAML" onClick={() => showYaml(true)} />
            )}
          </div>
          {!isReadable && (
            <Alert color="yellow" radius={0} p="xs" flex="none">
              The YAML cannot be read, so this is how it last was. Fix it, or undo.
            </Alert>
          )}
          <Canvas
            file={file}
            links={links}
            current={current}
            statusOf={statusOf}
            onChoose={panel.open}
            editing={isReadable ? actions : undefined}
          />
          <ProblemList check={{ ...check, problems }} hasSteps={hasSteps} onOpen={openProblem} />
        </div>
        {/* The panel stays while the YAML is half typed, so that the editor does not change its width. */}
        <div style={{ display: "contents" }} inert={!isReadable}>
          {current === "settings" && <SettingsPanel savedName={savedName} onClose={panel.close} />}
          {current === "start" && <StartPanel onClose={panel.close} />}
          {current === "output" && <OutputPanel onClose={panel.close} />}
          {typeof current === "number" && current in ids && (
            <StepPanel
              key={current}
              index={current}
              actions={actions}
              onChangeTool={() => setPicking({ replacing: current })}
              onAddAfter={() => setPicking({ after: ids[current] })}
              onClose={panel.close}
            />
          )}
        </div>
        {!search.hideYaml && (
          <YamlColumn
            text={text}
            problems={problems}
            step={typeof current === "number" && isReadable ? current : undefined}
            revealed={revealed}
            onChange={(typed) => dispatch({ type: "typed", text: typed })}
            onHide={() => {
              setRevealed(undefined);
              void showYaml(false);
            }}
          />
        )}
      </div>
      {picking && (
        <ToolPicker
          title={picking.replacing === undefined ? "Add a step" : "Change the tool"}
          onPick={pick}
          onClose={() => setPicking(undefined)}
        />
      )}
    </EditorContext>
  );
}
