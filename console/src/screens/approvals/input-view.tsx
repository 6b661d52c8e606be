import { Alert, Stack, Switch, Text } from "@mantine/core";
import { TriangleAlert } from "lucide-react";
import { type ReactNode, useMemo } from "react";
import { formatCount } from "../../text/format.js";
import { spellOutHidden } from "../../text/hidden.js";
import { JSON_TOKEN } from "../../text/json.js";
import { CopyButton } from "../../ui/copy-button.js";
import { Panel } from "../../ui/page.js";
import styles from "./approvals.module.css";
import { asciiOnly, codeOf, type Piece, piecesOf, readableJson, warningsFor } from "./readable.js";

/** A longer input is plain text in blocks, which the browser lays out only as they come into view. */
const MOST_MARKED = 30_000;
/** A block ends with a line where it can. */
const BLOCK = /[\s\S]{1,10000}(?:\n|$)|[\s\S]{1,10000}/gu;

interface InputViewProps {
  readonly json: string;
  readonly isAscii: boolean;
  onAsciiChange(isAscii: boolean): void;
}

/** All of an input, with nothing folded away or cut off. */
export function InputView({ json, isAscii, onAsciiChange }: InputViewProps): ReactNode {
  const text = useMemo(() => readableJson(json), [json]);
  const warnings = useMemo(() => warningsFor(text), [text]);
  const isLong = text.length > MOST_MARKED;
  const content = useMemo(() => {
    if (isLong) return inBlocks(isAscii ? asciiOnly(text) : spellOutHidden(text));
    return painted(isAscii ? asciiOnly(text) : text);
  }, [text, isAscii, isLong]);
  return (
    <Panel
      title="Input"
      actions={
        <>
          <Switch
            size="xs"
            label="Escape all but ASCII"
            checked={isAscii}
            onChange={({ target }) => onAsciiChange(target.checked)}
          />
          <CopyButton text={json} label="Copy the input" />
        </>
      }
    >
      <Stack gap="sm">
        {warnings.length > 0 && (
          <Alert
            color="yellow"
            styles={{ title: { color: "var(--mantine-color-text)" } }}
            title="Read this input with care"
            icon={<TriangleAlert size={18} aria-hidden />}
          >
            {warnings.join(" ")}
          </Alert>
        )}
        {isLong && (
          <Text c="dimmed">
            It has {formatCount(text.length)} characters. Scroll within the box to read them all.
          </Text>
        )}
        <figure className={styles.input} aria-label="The whole input" data-long={isLong || undefined}>
          {content}
        </figure>
      </Stack>
    </Panel>
  );
}

function inBlocks(text: string): ReactNode {
  return Array.from(text.matchAll(BLOCK), ({ 0: block, index }) => (
    <div key={index} className={styles.block}>
      {block}
    </div>
  ));
}

function painted(text: string): ReactNode {
  const parts: ReactNode[] = [];
  let end = 0;
  for (const { 0: token, index } of text.matchAll(JSON_TOKEN)) {
    if (!/^["\w-]/.test(token)) continue;
    const kind = text[index + token.length] === ":" ? "key" : token.startsWith('"') ? "string" : "number";
    // A text of several lines gets a box, so that no line of it can pass for another field.
    const isBoxed = [...piecesOf(token)].some((piece) => piece.kind === "newline");
    parts.push(
      spellOutHidden(text.slice(end, index)),
      <span key={index} className={`code-${kind} ${isBoxed ? styles.lines : ""}`}>
        {Array.from(piecesOf(token), marked)}
      </span>,
    );
    end = index + token.length;
  }
  return [...parts, spellOutHidden(text.slice(end))];
}

function marked({ kind, text }: Piece, key: number): ReactNode {
  switch (kind) {
    case "plain":
      return text;
    case "rtl":
      return <bdi key={key}>{text}</bdi>;
    case "newline":
      return (
        <span key={key} className="code-comment">
          {text}
          <br />
        </span>
      );
    case "hidden":
      return (
        <mark key={key} className={styles.hidden} title="A hidden character">
          {codeOf(text)}
        </mark>
      );
    case "lookalike":
      return (
        <mark key={key} className={styles.lookalike} title={asciiOnly(text)}>
          {text}
        </mark>
      );
  }
}
