import { Button } from "@mantine/core";
import { ArrowDown } from "lucide-react";
import { memo, type ReactNode, type UIEvent, useLayoutEffect, useRef, useState } from "react";
import { formatDateTime } from "../../text/format.js";
import { type LogLine, splitLine } from "./log-lines.js";
import classes from "./plugins.module.css";

interface LogViewProps {
  readonly label: string;
  readonly lines: readonly LogLine[];
  readonly maxHeight: number | string;
}

const AT_END_PX = 24;

/** It follows the newest line. Scrolling up holds the lines still. */
export function LogView({ label, lines, maxHeight }: LogViewProps): ReactNode {
  const scroller = useRef<HTMLDivElement>(null);
  const [held, setHeld] = useState<readonly LogLine[]>();
  useLayoutEffect(() => {
    if (!held && lines.length > 0) scroller.current?.scrollTo({ top: scroller.current.scrollHeight });
  }, [held, lines]);
  const onScroll = ({ currentTarget: { scrollHeight, scrollTop, clientHeight } }: UIEvent): void =>
    setHeld(scrollHeight - scrollTop - clientHeight < AT_END_PX ? undefined : (held ?? lines));
  return (
    <div className={classes.logFrame}>
      <div
        // biome-ignore lint/a11y/noNoninteractiveTabindex: The keyboard has to be able to scroll it.
        tabIndex={0}
        ref={scroller}
        role="log"
        aria-label={label}
        className={classes.log}
        style={{ maxHeight }}
        onScroll={onScroll}
      >
        {(held ?? lines).map(({ number, text }) => (
          <Line key={number} text={text} />
        ))}
      </div>
      {held && (
        <Button
          className={classes.follow}
          size="compact-sm"
          radius="xl"
          leftSection={<ArrowDown size={14} aria-hidden />}
          onClick={() => setHeld(undefined)}
        >
          Follow
        </Button>
      )}
    </div>
  );
}

const Line = memo(function Line({ text }: { readonly text: string }): ReactNode {
  const parts = splitLine(text);
  if (!parts) return <div>{text || " "}</div>;
  return (
    <div className={classes.stamped}>
      <span>{formatDateTime(parts.timeMs)}</span> <span>{parts.stream}</span> <span>{parts.message}</span>
    </div>
  );
});
