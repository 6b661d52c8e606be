import { Button, Text } from "@mantine/core";
import { ArrowLeft } from "lucide-react";
import { type ReactNode, useMemo, useState } from "react";
import type { Operation } from "#gen/operations";
import { type WorkflowRun, WorkflowService, type WorkflowStep } from "#gen/workflows";
import { useRpc, useRpcMutation } from "../../../api/queries.js";
import { CodeView } from "../../../ui/code-view.js";
import { confirm } from "../../../ui/confirm.js";
import { notifyFailure } from "../../../ui/notify.js";
import { Facts } from "../../../ui/page.js";
import { Loaded } from "../../../ui/states.js";
import { Time } from "../../../ui/time.js";
import { Canvas } from "../canvas/canvas.js";
import type { Status } from "../canvas/elements.js";
import { linksOf } from "../model/links.js";
import type { Part } from "../model/problems.js";
import { readFile } from "../model/yaml-reader.js";
import { IconButton, SidePanel, useSidePanel } from "../side-panel.js";
import { useCheck } from "../use-check.js";
import styles from "../workspace.module.css";
import { durationOf, FailureNote, isUnderWay, State, toneOf } from "./states.js";
import { Payload, StepDetails } from "./step-details.js";

interface RunViewProps {
  readonly id: string;
  readonly current: Part | undefined;
  onShow(part: Part | undefined): Promise<void>;
  onList?(): void;
  onRunAgain?(inputJson: string): void;
}

const { getWorkflowRun, cancelWorkflowRun } = WorkflowService.method;
const POLL_MS = 500;

/** A run on the canvas of the text that it began with. It is followed until it ends. */
export function RunView(props: RunViewProps): ReactNode {
  const [isLive, setLive] = useState(false);
  const query = useRpc(getWorkflowRun, { id: props.id }, { pollMs: isLive ? POLL_MS : undefined });
  if (isLive !== isUnderWay(query.data?.operation?.state ?? "")) setLive(!isLive);
  return (
    <Loaded query={query}>
      {(run) => run.operation && <Run {...props} run={run} operation={run.operation} />}
    </Loaded>
  );
}

function Run(props: RunViewProps & { readonly run: WorkflowRun; readonly operation: Operation }): ReactNode {
  const { id, run, operation, current, onShow, onList, onRunAgain } = props;
  const file = useMemo(() => readFile(run.yaml) ?? {}, [run.yaml]);
  const { outlines } = useCheck(run.yaml);
  const links = useMemo(() => linksOf(file, outlines), [file, outlines]);
  const panel = useSidePanel(onShow);
  const cancelling = useRpcMutation(cancelWorkflowRun);
  const isLive = isUnderWay(operation.state);
  const step = typeof current === "number" ? run.steps[current] : undefined;

  const cancel = async (): Promise<void> => {
    const body = "Its calls are cancelled too. What its steps have done stays done.";
    if (await confirm({ title: "Stop this run?", body, action: "Stop the run" }))
      cancelling.mutate({ id }, { onError: (error) => notifyFailure("It was not stopped", error) });
  };

  return (
    <div ref={panel.ref} className={styles.workspace}>
      <div className={`${styles.column} ${styles.canvasColumn}`}>
        <div className={styles.bar}>
          {onList && <IconButton icon={ArrowLeft} label="All runs" onClick={onList} />}
          <span role="status" aria-label="State of the run">
            <State state={operation.state} />
          </span>
          <Text c="dimmed" flex={1} ml={4} truncate>
            {!step && "Choose a step to see its input and output."}
          </Text>
          {isLive && (
            <Button variant="default" size="xs" loading={cancelling.isPending} onClick={cancel}>
              Stop
            </Button>
          )}
          {!isLive && onRunAgain && (
            <Button variant="default" size="xs" onClick={() => onRunAgain(operation.inputJson)}>
              Run again
            </Button>
          )}
        </div>
        <Canvas
          file={file}
          links={links}
          current={current}
          statusOf={(part) => (typeof part === "number" ? statusOf(run.steps[part]) : undefined)}
          onChoose={panel.open}
        />
      </div>
      {step ? (
        <SidePanel key={step.id} title={`Step ${step.id}`} isWide onClose={panel.close}>
          <StepDetails runId={id} step={step} isLive={isLive} />
        </SidePanel>
      ) : (
        <SidePanel title="This run" isWide>
          <Summary operation={operation} yaml={run.yaml} />
        </SidePanel>
      )}
    </div>
  );
}

function statusOf(step: WorkflowStep | undefined): Status | undefined {
  if (!step) return undefined;
  const { state, items, itemsEnded } = step;
  return { tone: toneOf(state), text: state === "running" && items ? `${itemsEnded} of ${items}` : state };
}

function Summary({ operation, yaml }: { readonly operation: Operation; readonly yaml: string }): ReactNode {
  return (
    <>
      <Facts
        facts={{
          Started: <Time value={operation.createdAt} absolute />,
          By: operation.owner,
          Took: durationOf(operation),
          Id: <span className="mono">{operation.id}</span>,
        }}
      />
      <FailureNote failure={operation.failure} />
      <Payload label="Input" json={operation.inputJson} />
      <Payload label="Output" json={operation.outputJson} />
      <details>
        <summary>The YAML that it ran</summary>
        <CodeView label="The YAML that it ran" text={yaml} />
      </details>
    </>
  );
}
