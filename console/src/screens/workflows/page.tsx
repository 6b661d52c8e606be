import type { ReactNode } from "react";
import { Page } from "../../ui/page.js";

export function WorkflowsPage(): ReactNode {
  return <Page title="Workflows" description="Build, run and watch workflows." />;
}
