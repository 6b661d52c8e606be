import type { ReactNode } from "react";
import { Page } from "../../ui/page.js";

export function AccessPage(): ReactNode {
  return <Page title="Trust and access" description="Who is trusted, and who may do what." />;
}
