import { Group, Text } from "@mantine/core";
import { Navigate } from "@tanstack/react-router";
import type { ReactNode } from "react";
import { AdminService } from "#gen/admin";
import { AuditService } from "#gen/audit";
import { ConsoleService } from "#gen/console";
import { TokenService } from "#gen/tokens";
import { TrustService } from "#gen/trust";
import { useCan } from "../../api/session.js";
import { Page } from "../../ui/page.js";
import { SectionTabs } from "../../ui/section-tabs.js";

const SECTIONS = [
  { title: "Sources", path: "/access", needs: TrustService.method.getTrust },
  { title: "Suggestions", path: "/access/suggestions", needs: TrustService.method.listTrustSuggestions },
  { title: "Tokens", path: "/access/tokens", needs: TokenService.method.listTokens },
  { title: "Sessions", path: "/access/sessions", needs: ConsoleService.method.listConsoleSessions },
  { title: "Rules", path: "/access/rules", needs: AdminService.method.listRules },
  { title: "Audit log", path: "/access/audit", needs: AuditService.method.listAuditRecords },
] as const;

interface FrameProps {
  readonly section: (typeof SECTIONS)[number]["title"];
  /** What the section is for. */
  readonly intro: ReactNode;
  readonly actions?: ReactNode;
  readonly children: ReactNode;
}

/** What the sections share. Its children are rendered only if the session may see them. */
export function AccessFrame({ section, intro, actions, children }: FrameProps): ReactNode {
  const can = useCan();
  const sections = SECTIONS.filter(({ needs }) => can(needs));
  if (!sections.some(({ title }) => title === section)) return <Navigate to="/access" replace />;
  return (
    <Page title="Trust and access" description="Who is trusted, and who may do what." fill>
      <SectionTabs label="Sections of trust and access" sections={sections} />
      <Group gap="xs" mih={36} flex="none">
        <Text c="dimmed" flex="1 1 280px">
          {intro}
        </Text>
        {actions}
      </Group>
      {children}
    </Page>
  );
}
