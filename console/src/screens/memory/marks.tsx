import type { ReactNode } from "react";
import type { Memory } from "#gen/memory";
import { StateBadge } from "../../ui/state-badge.js";

export function Marks({
  memory,
  isHidden,
}: {
  readonly memory: Memory;
  readonly isHidden?: boolean;
}): ReactNode {
  return (
    <>
      {isHidden && <StateBadge tone="bad">Hidden</StateBadge>}
      {memory.suspect && !isHidden && <StateBadge tone="warning">Suspect</StateBadge>}
      {memory.disputedBy.length > 0 && <StateBadge tone="busy">Disputed</StateBadge>}
      {memory.supersededBy.length > 0 && <StateBadge tone="neutral">Superseded</StateBadge>}
    </>
  );
}
