import { Alert, Group, Spoiler, Text } from "@mantine/core";
import { getRouteApi } from "@tanstack/react-router";
import { SearchX } from "lucide-react";
import { type ReactNode, useState } from "react";
import { type Tool, ToolService } from "#gen/tools";
import { useRpc } from "../../api/queries.js";
import { BackLink } from "../../ui/back-link.js";
import { CopyButton } from "../../ui/copy-button.js";
import { ButtonLink, TextLink } from "../../ui/links.js";
import { Page } from "../../ui/page.js";
import { Empty, Failed, Loading } from "../../ui/states.js";
import { usePastCall } from "./past-call.js";
import { useLiveTools } from "./queries.js";
import { Traits } from "./tool-row.js";
import { Workbench } from "./workbench.js";

const route = getRouteApi("/tools/$id");

export function ToolPage(): ReactNode {
  const { id } = route.useParams();
  useLiveTools();
  return <OneTool key={id} id={id} />;
}

function OneTool({ id }: { readonly id: string }): ReactNode {
  const { call: callId } = route.useSearch();
  const { data, error, refetch } = useRpc(ToolService.method.listTools, { id });
  const past = usePastCall(id, callId);
  // A tool that goes away, as when its plugin is unloaded, must not take a half-filled form with it.
  const [tool, setTool] = useState<Tool>();
  const listed = data?.tools[0];
  if (listed && listed !== tool) setTool(listed);

  const content = (): ReactNode => {
    if (!tool) return data ? <NoSuchTool id={id} /> : !error && <Loading />;
    if (callId && !past.data) return <Loading />;
    return <Workbench key={callId} tool={tool} past={past.data} />;
  };
  return (
    <Page
      title={tool?.definition?.title || id}
      back={<BackLink to="/tools">Tools</BackLink>}
      badge={<Traits definition={tool?.definition} />}
      description={tool && <About tool={tool} />}
    >
      {error && <Failed error={error} onRetry={refetch} />}
      {tool && data && !listed && (
        <Alert color="yellow">This tool is not offered now. Its plugin may have been unloaded.</Alert>
      )}
      {content()}
    </Page>
  );
}

function About({ tool: { id, definition } }: { readonly tool: Tool }): ReactNode {
  return (
    <>
      <Group gap={4}>
        <span className="mono">{id}</span>
        <CopyButton text={id} label="Copy the id" />
        <span>
          in{" "}
          <TextLink to="/tools" search={{ category: definition?.category }}>
            {definition?.category}
          </TextLink>
        </span>
      </Group>
      {definition?.description && (
        <Spoiler
          maxHeight={82}
          showLabel="Show all"
          hideLabel="Show less"
          styles={{ control: { fontSize: "inherit" } }}
        >
          <Text className="prose" c="var(--mantine-color-text)" maw={820}>
            {definition.description}
          </Text>
        </Spoiler>
      )}
    </>
  );
}

function NoSuchTool({ id }: { readonly id: string }): ReactNode {
  return (
    <Empty
      title="There is no such tool"
      icon={SearchX}
      action={
        <ButtonLink to="/tools" search={{ q: id.replace(/[._-]+/g, " ") }} variant="default">
          Look for one like it
        </ButtonLink>
      }
    >
      Its plugin may not be loaded, or you may not be allowed to call it.
    </Empty>
  );
}
