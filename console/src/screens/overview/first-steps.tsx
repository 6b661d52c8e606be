import { Button, Text } from "@mantine/core";
import { useLocalStorage } from "@mantine/hooks";
import { Check } from "lucide-react";
import { type ReactNode, useEffect } from "react";
import type { PluginStatus } from "#gen/admin";
import { TokenService } from "#gen/tokens";
import { useRpc } from "../../api/queries.js";
import { CopyButton } from "../../ui/copy-button.js";
import { ButtonLink } from "../../ui/links.js";
import { Panel } from "../../ui/page.js";
import { useLatestCalls } from "../calls/history.js";
import classes from "./overview.module.css";

const MCP_SETTINGS = '{ "mcpServers": { "tenon": { "command": "tenon", "args": ["mcp"] } } }';
const POLL_MS = 5000;

interface FirstStepsProps {
  readonly plugins: readonly PluginStatus[];
}

/** It is shown until all three are done, or it is hidden. */
export function FirstSteps({ plugins }: FirstStepsProps): ReactNode {
  const [isOver, setOver] = useLocalStorage({
    key: "tenon-first-steps-over",
    defaultValue: false,
    getInitialValueInEffect: false,
  });
  return !isOver && <Steps plugins={plugins} onOver={() => setOver(true)} />;
}

function Steps({ plugins, onOver }: FirstStepsProps & { onOver(): void }): ReactNode {
  const calls = useLatestCalls(POLL_MS).data;
  const tokens = useRpc(TokenService.method.listTokens, { pageSize: 1 }).data?.tokens;
  const hasPlugin = plugins.some(({ origin }) => origin === "user");
  const hasCall = Boolean(calls?.length);
  const hasAgent = Boolean(tokens?.length || calls?.some(({ caller }) => caller.startsWith("client:")));
  const isAllDone = hasPlugin && hasCall && hasAgent;
  useEffect(() => {
    if (isAllDone) onOver();
  }, [isAllDone, onOver]);
  if (!calls || !tokens || isAllDone) return null;
  return (
    <Panel
      title="First steps"
      flush
      actions={
        <Button variant="subtle" color="gray" size="compact-sm" onClick={onOver}>
          Hide
        </Button>
      }
    >
      <ol className={classes.steps}>
        <Step
          number={1}
          title="Add a plugin"
          isDone={hasPlugin}
          text="Plugins bring the tools. Add one from a folder, Git, npm or PyPI, or mount an MCP server."
        >
          <ButtonLink to="/plugins/add/source" size="xs" variant={hasPlugin ? "default" : "filled"}>
            Add a plugin
          </ButtonLink>
        </Step>
        <Step
          number={2}
          title="Try a tool"
          isDone={hasCall}
          text="Pick a tool, fill in its form and run it. The call then shows up here and under Calls."
        >
          <ButtonLink to="/tools" size="xs" variant={hasPlugin && !hasCall ? "filled" : "default"}>
            Browse the tools
          </ButtonLink>
        </Step>
        <Step
          number={3}
          title="Connect an agent"
          isDone={hasAgent}
          text="Paste the settings into an MCP client, and it gets every tool. Other programs use a token."
        >
          <CopyButton text={MCP_SETTINGS} label="Copy settings" withLabel />
          <ButtonLink to="/access/tokens/new" size="xs" variant="default">
            Make a token
          </ButtonLink>
        </Step>
      </ol>
    </Panel>
  );
}

interface StepProps {
  readonly number: number;
  readonly title: string;
  readonly text: string;
  readonly isDone: boolean;
  readonly children: ReactNode;
}

function Step({ number, title, text, isDone, children }: StepProps): ReactNode {
  return (
    <li>
      <div className={classes.stepTitle}>
        <span data-done={isDone || undefined}>
          {isDone ? <Check size={14} role="img" aria-label="Done" /> : number}
        </span>
        {title}
      </div>
      <Text c="dimmed" flex={1}>
        {text}
      </Text>
      <div className={classes.stepActions}>{children}</div>
    </li>
  );
}
