import { Navigate } from "@tanstack/react-router";
import { Layers, Plus } from "lucide-react";
import type { ReactNode } from "react";
import { GraphService } from "#gen/graph";
import { ImportService } from "#gen/import";
import { MemoryService } from "#gen/memory";
import { StackService } from "#gen/stacks";
import { useCan } from "../../api/session.js";
import { ButtonLink } from "../../ui/links.js";
import { Page } from "../../ui/page.js";
import { SectionTabs } from "../../ui/section-tabs.js";
import { Empty } from "../../ui/states.js";
import classes from "./frame.module.css";
import { StackSwitcher, useStack } from "./stack.js";

const SECTIONS = [
  { title: "Memories", path: "/memory", needs: MemoryService.method.listMemories },
  { title: "Working memory", path: "/memory/working", needs: MemoryService.method.loadMemory },
  { title: "Documents", path: "/memory/documents", needs: ImportService.method.listDocuments },
  { title: "Graph", path: "/memory/graph", needs: GraphService.method.listNodes },
  { title: "Stacks", path: "/memory/stacks", needs: StackService.method.listStacks },
] as const;

interface FrameProps {
  readonly section: (typeof SECTIONS)[number]["title"];
  readonly children: ReactNode;
}

/** What the sections share. Its children are rendered only if the session may see them, and anew for each stack. */
export function MemoryFrame({ section, children }: FrameProps): ReactNode {
  const [can, stack] = [useCan(), useStack()];
  const sections = SECTIONS.filter(({ needs }) => can(needs));
  const content = (): ReactNode => {
    if (!sections[0]) return <Empty title="Your token may add memories, but not read them" />;
    if (!sections.some(({ title }) => title === section))
      return <Navigate to={sections[0].path} search={{ stack }} replace />;
    if (stack || section === "Stacks" || !can(StackService.method.listStacks))
      return (
        <div key={stack} className={classes.section}>
          {children}
        </div>
      );
    return (
      <Empty
        icon={Layers}
        title="No stack is active"
        action={<ButtonLink to="/memory/stacks">Manage stacks</ButtonLink>}
      >
        Until one is, nothing that agents write is kept. To look into a stack, choose it above.
      </Empty>
    );
  };
  const actions = (
    <>
      <StackSwitcher />
      {can(MemoryService.method.writeMemories) && (
        <ButtonLink to="/memory/new" search={{ stack }} leftSection={<Plus size={16} aria-hidden />}>
          Add a memory
        </ButtonLink>
      )}
    </>
  );
  return (
    <Page title="Memory" description="What your agents know, and where it came from." actions={actions} fill>
      <SectionTabs label="Sections of memory" sections={sections} search={{ stack }} />
      {content()}
    </Page>
  );
}
