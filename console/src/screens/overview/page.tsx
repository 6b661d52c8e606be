import type { ReactNode } from "react";
import { Page } from "../../ui/page.js";

export function OverviewPage(): ReactNode {
  return <Page title="Overview" description="Whether all is well, at a glance." />;
}
