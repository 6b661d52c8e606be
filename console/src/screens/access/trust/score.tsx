import { Group, Progress } from "@mantine/core";
import type { ReactNode } from "react";
import { StateBadge } from "../../../ui/state-badge.js";
import { DISTRUSTED_BELOW } from "./scores.js";

export function Score({ value }: { readonly value: number | undefined }): ReactNode {
  if (value === undefined) return null;
  return (
    <Group gap="xs" wrap="nowrap">
      <Progress
        aria-hidden
        value={value * 100}
        w={64}
        size="sm"
        color={value < DISTRUSTED_BELOW ? "red" : undefined}
        visibleFrom="sm"
      />
      <span>{value}</span>
    </Group>
  );
}

export function Standing({
  distrusted,
  general,
}: {
  readonly distrusted: boolean;
  readonly general?: number;
}): ReactNode {
  if (!distrusted) return <StateBadge tone="good">Trusted</StateBadge>;
  return <StateBadge tone="bad">{general === 0 ? "Blocked" : "Distrusted"}</StateBadge>;
}
