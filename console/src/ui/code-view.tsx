import { Button } from "@mantine/core";
import { type ReactNode, useMemo, useState } from "react";
import { spellOutControls } from "../../../broker/base/controls.js";
import { formatCount } from "../text/format.js";
import { formatJson, JSON_TOKEN } from "../text/json.js";
import { CopyButton } from "./copy-button.js";

interface ViewProps {
  readonly label: string;
  readonly maxHeight?: number | string;
}

/** More than this is shown on request, and without colours. */
const FIRST_CHARACTERS = 30_000;

/** Text as it is, with a button that copies it. Characters that would reorder a line are spelled out. */
export function CodeView(props: ViewProps & { readonly text: string }): ReactNode {
  return <Code {...props} paint={(text) => text} />;
}

/** JSON text, indented and with every digit. */
export function JsonView({ json, ...rest }: ViewProps & { readonly json: string }): ReactNode {
  return <Code {...rest} text={useMemo(() => formatJson(json), [json])} paint={paintJson} />;
}

function Code({
  text,
  label,
  maxHeight = 420,
  paint,
}: ViewProps & { text: string; paint(text: string): ReactNode }): ReactNode {
  const [isWhole, setWhole] = useState(false);
  const hidden = isWhole ? 0 : Math.max(text.length - FIRST_CHARACTERS, 0);
  const content = useMemo(
    () => (isWhole ? spellOutControls(text) : paint(spellOutControls(text.slice(0, FIRST_CHARACTERS)))),
    [text, isWhole, paint],
  );
  return (
    <figure className="code-view" aria-label={label}>
      <pre style={{ maxHeight }}>{content}</pre>
      <div className="code-view-copy">
        <CopyButton text={text} />
      </div>
      {hidden > 0 && (
        <Button variant="subtle" size="xs" m={4} onClick={() => setWhole(true)}>
          Show {formatCount(hidden)} more characters
        </Button>
      )}
    </figure>
  );
}

function paintJson(text: string): ReactNode {
  const parts: ReactNode[] = [];
  let end = 0;
  for (const { 0: token, index } of text.matchAll(JSON_TOKEN)) {
    if (!/^["\w-]/.test(token)) continue;
    const kind = text[index + token.length] === ":" ? "key" : token.startsWith('"') ? "string" : "number";
    parts.push(
      text.slice(end, index),
      <span key={index} className={`code-${kind}`}>
        {token}
      </span>,
    );
    end = index + token.length;
  }
  return [...parts, text.slice(end)];
}
