import type { ReactNode } from "react";
import { TextLink } from "../../ui/links.js";

export function BackLink(): ReactNode {
  return (
    <TextLink to="/plugins" activeOptions={{ exact: true }}>
      ← All plugins
    </TextLink>
  );
}
