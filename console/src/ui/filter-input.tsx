import { TextInput, type TextInputProps } from "@mantine/core";
import { useDebouncedCallback } from "@mantine/hooks";
import { type ReactNode, useEffect, useRef, useState } from "react";

interface FilterInputProps extends Omit<TextInputProps, "value" | "onChange"> {
  readonly value: string | undefined;
  onChange(value: string | undefined): void;
  /** It applies after a pause in typing. Otherwise half a name would be asked for, so it waits for Enter. */
  readonly asYouType?: boolean;
}

const PAUSE_MS = 300;

/** An input whose value lives in the URL. It applies on Enter, and when it is left or emptied. */
export function FilterInput({ value = "", onChange, asYouType, ...rest }: FilterInputProps): ReactNode {
  const [draft, setDraft] = useState(value);
  const applied = useRef(value);
  useEffect(() => {
    // The input's own change comes back late, and must not undo what was typed since.
    if (value !== applied.current) setDraft(value);
    applied.current = value;
  }, [value]);
  const apply = (): void => {
    const text = draft.trim();
    if (text === applied.current) return;
    applied.current = text;
    onChange(text || undefined);
  };
  const applySoon = useDebouncedCallback(() => (asYouType || !draft) && apply(), PAUSE_MS);
  return (
    <TextInput
      {...rest}
      value={draft}
      onChange={({ target }) => {
        setDraft(target.value);
        applySoon();
      }}
      onBlur={apply}
      onKeyDown={({ key, nativeEvent }) => key === "Enter" && !nativeEvent.isComposing && apply()}
    />
  );
}
