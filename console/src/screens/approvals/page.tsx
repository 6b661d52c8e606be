import type { ReactNode } from "react";
import { Page } from "../../ui/page.js";

export function ApprovalsPage(): ReactNode {
  return <Page title="Approvals" description="Calls that wait for a person." />;
}
