import { PanelRightClose } from "lucide-react";
import { type ReactNode, useEffect, useEffectEvent, useMemo, useRef } from "react";
import { CodeEditor, type CodeEditorHandle } from "../../../ui/code-editor.js";
import { CopyButton } from "../../../ui/copy-button.js";
import { type Problem, rangeOfLine, rangeOfStep } from "../model/problems.js";
import { IconButton } from "../side-panel.js";
import styles from "../workspace.module.css";

interface YamlColumnProps {
  readonly text: string;
  readonly problems: readonly Problem[];
  /** The index of the step whose lines are highlighted. */
  readonly step: number | undefined;
  /** Each new object selects its line. */
  readonly revealed: { readonly line: number } | undefined;
  onChange(text: string): void;
  onHide(): void;
}

export function YamlColumn({ text, problems, step, revealed, onChange, onHide }: YamlColumnProps): ReactNode {
  const editor = useRef<CodeEditorHandle>(null);
  const diagnostics = useMemo(
    () =>
      problems.map(({ line, message }) => ({
        ...rangeOfLine(text, line),
        severity: "error" as const,
        message,
      })),
    [problems, text],
  );
  const highlight = useMemo(() => (step === undefined ? undefined : rangeOfStep(text, step)), [text, step]);
  const reveal = useEffectEvent((line: number) => {
    const { from, to } = rangeOfLine(text, line);
    editor.current?.reveal(from, to);
  });
  useEffect(() => revealed && reveal(revealed.line), [revealed]);
  return (
    <div className={styles.column}>
      <header className={styles.bar}>
        <h2>YAML</h2>
        <CopyButton text={text} label="Copy the YAML" />
        <IconButton icon={PanelRightClose} label="Hide the YAML" onClick={onHide} />
      </header>
      <div className={styles.yaml}>
        <CodeEditor
          ref={editor}
          label="Workflow as YAML"
          language="yaml"
          height="100%"
          value={text}
          problems={diagnostics}
          highlight={highlight}
          onChange={onChange}
        />
      </div>
    </div>
  );
}
