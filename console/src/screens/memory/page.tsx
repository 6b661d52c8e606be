import type { ReactNode } from "react";
import { Page } from "../../ui/page.js";

export function MemoryPage(): ReactNode {
  return <Page title="Memory" description="What the stacks hold." />;
}
