import type { ReactNode } from "react";

export type Tone = "good" | "bad" | "warning" | "busy" | "neutral";

/** The word says the state, and the colour only repeats it. */
export function StateBadge({
  tone,
  children,
}: {
  readonly tone: Tone;
  readonly children: ReactNode;
}): ReactNode {
  return (
    <span className="state-badge" data-tone={tone}>
      {children}
    </span>
  );
}
