import type { ReactNode } from "react";
import { Page } from "../../ui/page.js";

export function ToolsPage(): ReactNode {
  return <Page title="Tools" description="Find a tool, and try it." />;
}
