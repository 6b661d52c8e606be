import type { ReactNode } from "react";
import { Page } from "../../ui/page.js";

export function CallsPage(): ReactNode {
  return <Page title="Calls" description="What was called, by whom, and how it ended." />;
}
