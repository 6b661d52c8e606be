import { ActionIcon, Stack } from "@mantine/core";
import { type LucideIcon, X } from "lucide-react";
import { type ReactNode, type Ref, useRef } from "react";
import type { Part } from "./model/problems.js";
import styles from "./workspace.module.css";

interface SidePanelProps {
  readonly title: string;
  readonly actions?: ReactNode;
  readonly isWide?: boolean;
  onClose?(): void;
  readonly children: ReactNode;
}

/** The details of what is chosen on the canvas. */
export function SidePanel({ title, actions, isWide, onClose, children }: SidePanelProps): ReactNode {
  return (
    <section
      className={`${styles.column} ${styles.panel} ${isWide ? styles.widePanel : ""}`}
      aria-label={title}
      tabIndex={-1}
      data-side-panel
    >
      <header className={styles.bar}>
        <h2>{title}</h2>
        {actions}
        {onClose && <IconButton icon={X} label="Close the panel" onClick={onClose} />}
      </header>
      <div className={styles.body}>
        <Stack gap="sm">{children}</Stack>
      </div>
    </section>
  );
}

interface Choosing {
  /** For the element around the canvas and the panel. */
  readonly ref: Ref<HTMLDivElement>;
  open(part: Part): Promise<void>;
  close(): Promise<void>;
}

/** Opens and closes the panel, and takes the keyboard's focus into it and back to the canvas. */
export function useSidePanel(show: (part: Part | undefined) => Promise<void>): Choosing {
  const ref = useRef<HTMLDivElement>(null);
  const find = (selector: string): HTMLElement | null | undefined => ref.current?.querySelector(selector);
  return {
    ref,
    async open(part) {
      const isByKeyboard = document.activeElement?.matches(":focus-visible");
      await show(part);
      const panel = find("[data-side-panel]");
      if (!isByKeyboard) panel?.scrollIntoView({ block: "nearest" });
      else if (!panel?.contains(document.activeElement)) panel?.focus();
    },
    async close() {
      (find(".react-flow__node[aria-current=true]") ?? find(".react-flow__node"))?.focus({
        preventScroll: true,
      });
      await show(undefined);
    },
  };
}

interface IconButtonProps {
  readonly icon: LucideIcon;
  readonly label: string;
  readonly disabled?: boolean;
  onClick(): unknown;
}

export function IconButton({ icon: Icon, label, disabled, onClick }: IconButtonProps): ReactNode {
  return (
    <ActionIcon
      variant="subtle"
      color="gray"
      bg={disabled ? "none" : undefined}
      aria-label={label}
      title={label}
      disabled={disabled}
      onClick={() => onClick()}
    >
      <Icon size={15} aria-hidden />
    </ActionIcon>
  );
}
