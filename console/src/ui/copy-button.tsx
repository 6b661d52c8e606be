import { ActionIcon, Button } from "@mantine/core";
import { useTimeout } from "@mantine/hooks";
import { Check, Copy } from "lucide-react";
import { type ReactNode, useState } from "react";
import { notifyFailure } from "./notify.js";

interface CopyButtonProps {
  readonly text: string;
  /** Such as "Copy the token". */
  readonly label?: string;
  /** Shows the label beside the icon. */
  readonly withLabel?: boolean;
}

const SHOWN_MS = 1500;

export function CopyButton({ text, label = "Copy", withLabel }: CopyButtonProps): ReactNode {
  const [isCopied, setCopied] = useState(false);
  const { start } = useTimeout(() => setCopied(false), SHOWN_MS);
  const copy = async (): Promise<void> => {
    try {
      await navigator.clipboard.writeText(text);
      setCopied(true);
      start();
    } catch (error) {
      notifyFailure("Nothing was copied", error);
    }
  };
  const Icon = isCopied ? Check : Copy;
  const name = isCopied ? "Copied" : label;
  return withLabel ? (
    <Button variant="default" size="xs" leftSection={<Icon size={14} aria-hidden />} onClick={copy}>
      {name}
    </Button>
  ) : (
    <ActionIcon variant="subtle" color="gray" aria-label={name} title={name} onClick={copy}>
      <Icon size={15} aria-hidden />
    </ActionIcon>
  );
}
