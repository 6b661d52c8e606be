import type { ReactNode } from "react";
import { Page } from "../../ui/page.js";

export function PluginsPage(): ReactNode {
  return <Page title="Plugins" description="What runs, and what it may do." />;
}
