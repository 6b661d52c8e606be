import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { json } from "@codemirror/lang-json";
import { yaml } from "@codemirror/lang-yaml";
import { bracketMatching, HighlightStyle, indentOnInput, syntaxHighlighting } from "@codemirror/language";
import { type Diagnostic, setDiagnostics } from "@codemirror/lint";
import { Annotation, EditorState, StateEffect, StateField } from "@codemirror/state";
import {
  Decoration,
  type DecorationSet,
  EditorView,
  highlightSpecialChars,
  keymap,
  lineNumbers,
} from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { type ReactNode, type Ref, useEffect, useEffectEvent, useImperativeHandle, useRef } from "react";
import { styleNonce } from "./nonce.js";

export interface CodeEditorHandle {
  /** Selects that part of the text, scrolls to it and takes the focus. */
  reveal(from: number, to?: number): void;
}

export interface CodeEditorProps {
  readonly label: string;
  readonly language: "json" | "yaml";
  readonly value: string;
  /** Without it the text cannot be changed. */
  onChange?(value: string): void;
  /** Underlined in the text. `from` and `to` are offsets into `value`. */
  readonly problems?: readonly Diagnostic[];
  /** The lines between these offsets are tinted, and scrolled to unless someone is typing in the editor. */
  readonly highlight?: { readonly from: number; readonly to: number } | undefined;
  /** Without it the editor grows with its text, up to a limit. */
  readonly height?: number | string;
  readonly ref?: Ref<CodeEditorHandle>;
}

const FROM_OUTSIDE = Annotation.define<true>();
/** Ctrl-Enter is left to the form around the editor. Tab is not bound, so that it leaves the editor. */
const KEYS = [...defaultKeymap.filter(({ key }) => key !== "Mod-Enter"), ...historyKeymap];

const SET_HIGHLIGHT = StateEffect.define<DecorationSet>();
const HIGHLIGHT = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update: (lines, { effects, changes }) =>
    effects.find((each) => each.is(SET_HIGHLIGHT))?.value ?? lines.map(changes),
  provide: (field) => EditorView.decorations.from(field),
});
const HIGHLIGHTED_LINE = Decoration.line({ class: "cm-highlightedLine" });

/**
 * Chromium gives what is typed over a selection the look of the old text, as an inline style that the policy
 * refuses. So the editor makes that change itself.
 */
const TYPE_OVER_SELECTION = EditorView.domEventHandlers({
  beforeinput({ inputType, data }, editor) {
    const { state } = editor;
    if (inputType !== "insertText" || !data || state.readOnly || state.selection.main.empty) return false;
    editor.dispatch(state.replaceSelection(data), { userEvent: "input.type", scrollIntoView: true });
    return true;
  },
});

const COLOURS = HighlightStyle.define([
  { tag: tags.propertyName, class: "code-key" },
  { tag: tags.string, class: "code-string" },
  { tag: [tags.number, tags.bool, tags.null], class: "code-number" },
  { tag: tags.comment, class: "code-comment" },
]);

const THEME = EditorView.theme({
  "&": { height: "100%", maxHeight: "inherit" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { fontFamily: "var(--mantine-font-family-monospace)", lineHeight: "1.6" },
  ".cm-content": { caretColor: "var(--mantine-color-text)", minHeight: "120px", padding: "8px 0" },
  ".cm-gutter": { minHeight: "120px" },
  ".cm-gutters": {
    background: "var(--subtle)",
    color: "var(--mantine-color-dimmed)",
    borderColor: "var(--line)",
  },
  // A wrapped line goes on further in than the next one begins, so that the indentation can still be read.
  '.cm-content[data-language="yaml"] .cm-line': { paddingLeft: "calc(6px + 8ch)", textIndent: "-8ch" },
  ".cm-highlightedLine": {
    boxShadow: "inset 0 0 0 100vmax color-mix(in srgb, var(--mantine-primary-color-filled) 9%, transparent)",
  },
  // Chromium carries a background over to what is typed in its place, as an inline style that the policy refuses.
  "&.cm-focused .cm-matchingBracket": {
    background: "none",
    outline: "1px solid var(--mantine-color-dimmed)",
  },
  "&.cm-focused .cm-nonmatchingBracket": {
    background: "none",
    outline: "1px solid var(--mantine-color-error)",
  },
  ".cm-tooltip": { background: "var(--mantine-color-body)", borderColor: "var(--line)" },
});

export function CodeEditor({
  label,
  language,
  value,
  onChange,
  problems,
  highlight,
  height,
  ref,
}: CodeEditorProps): ReactNode {
  const parent = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(undefined);
  const isReadOnly = !onChange;
  const currentValue = useEffectEvent(() => value);
  const report = useEffectEvent((text: string) => onChange?.(text));

  useEffect(() => {
    const editor = new EditorView({
      parent: parent.current ?? undefined,
      doc: currentValue(),
      extensions: [
        EditorView.cspNonce.of(styleNonce()),
        EditorView.contentAttributes.of({ "aria-label": label }),
        EditorView.lineWrapping,
        EditorState.readOnly.of(isReadOnly),
        [
          lineNumbers(),
          history(),
          indentOnInput(),
          bracketMatching(),
          highlightSpecialChars(),
          keymap.of(KEYS),
          TYPE_OVER_SELECTION,
          HIGHLIGHT,
        ],
        [language === "json" ? json() : yaml(), syntaxHighlighting(COLOURS), THEME],
        EditorView.updateListener.of(({ docChanged, transactions, state }) => {
          if (docChanged && !transactions.some((each) => each.annotation(FROM_OUTSIDE)))
            report(state.doc.toString());
        }),
      ],
    });
    view.current = editor;
    return () => editor.destroy();
  }, [label, language, isReadOnly]);

  useEffect(() => {
    const changes = view.current && difference(view.current.state.doc.toString(), value);
    if (changes) view.current?.dispatch({ changes, annotations: FROM_OUTSIDE.of(true) });
  }, [value]);

  useEffect(() => {
    const editor = view.current;
    if (!editor) return;
    const within = (problems ?? []).map((each) => ({
      ...each,
      from: clamp(editor, each.from),
      to: clamp(editor, each.to),
    }));
    editor.dispatch(setDiagnostics(editor.state, within));
  }, [problems]);

  useEffect(() => {
    if (view.current) setHighlight(view.current, highlight);
  }, [highlight]);

  useImperativeHandle(ref, () => ({
    reveal(from, to = from) {
      const editor = view.current;
      editor?.dispatch({
        selection: { anchor: clamp(editor, from), head: clamp(editor, to) },
        scrollIntoView: true,
      });
      editor?.focus();
    },
  }));

  return (
    <div
      ref={parent}
      className="code-editor"
      style={height === undefined ? { maxHeight: 480 } : { height }}
    />
  );
}

function setHighlight(editor: EditorView, range: CodeEditorProps["highlight"]): void {
  const { doc } = editor.state;
  const lines = [];
  for (let at = range?.from ?? Infinity; at < clamp(editor, range?.to ?? 0); at = doc.lineAt(at).to + 1)
    lines.push(HIGHLIGHTED_LINE.range(doc.lineAt(at).from));
  editor.dispatch({ effects: SET_HIGHLIGHT.of(Decoration.set(lines)) });
  const [first, last] = [lines[0], lines.at(-1)];
  if (!first || !last || editor.hasFocus) return;
  // Only the editor scrolls. Its own way of doing so would move the page around it too.
  editor.requestMeasure({
    read: () => ({
      top: editor.lineBlockAt(clamp(editor, first.from)).top,
      bottom: editor.lineBlockAt(clamp(editor, last.from)).bottom,
    }),
    write({ top, bottom }, { scrollDOM }) {
      const { scrollTop, clientHeight } = scrollDOM;
      if (top < scrollTop || bottom > scrollTop + clientHeight)
        scrollDOM.scrollTop = top - Math.max(0, (clientHeight - (bottom - top)) / 2);
    },
  });
}

function clamp({ state }: EditorView, offset: number): number {
  return Math.max(0, Math.min(offset, state.doc.length));
}

/** Only the part that differs is replaced, so that the cursor and the scroll position stay. */
function difference(old: string, next: string): { from: number; to: number; insert: string } | undefined {
  if (old === next) return undefined;
  const shorter = Math.min(old.length, next.length);
  let [from, tail] = [0, 0];
  while (from < shorter && old[from] === next[from]) from++;
  while (tail < shorter - from && old.at(-1 - tail) === next.at(-1 - tail)) tail++;
  return { from, to: old.length - tail, insert: next.slice(from, next.length - tail) };
}
