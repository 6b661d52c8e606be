import { useDebouncedCallback } from "@mantine/hooks";
import { useEffect, useRef, useState } from "react";

const TYPING_PAUSE_MS = 400;

/** The text of an input whose value lives in the URL. It goes there once the typing pauses, and follows Back. */
export function useDraft(value: string, commit: (text: string) => void): [string, (text: string) => void] {
  const [draft, setDraft] = useState(value);
  const known = useRef(value);
  const commitSoon = useDebouncedCallback((text: string) => {
    if (text === known.current) return;
    known.current = text;
    commit(text);
  }, TYPING_PAUSE_MS);
  useEffect(() => {
    // What was committed comes back a moment later, and must not replace what has been typed since.
    if (value !== known.current) setDraft(value);
    known.current = value;
  }, [value]);
  return [
    draft,
    (text) => {
      setDraft(text);
      commitSoon(text);
    },
  ];
}
