import { Text } from "@mantine/core";
import { CircleAlert, CircleCheck, CircleDashed, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import type { WorkflowProblem } from "#gen/workflows";
import type { Check } from "../use-check.js";
import styles from "../workspace.module.css";

interface ProblemListProps {
  readonly check: Check;
  readonly hasSteps: boolean;
  onOpen(problem: WorkflowProblem): void;
}

const ERROR = <CircleAlert size={14} color="var(--mantine-color-error)" aria-hidden />;

export function ProblemList({ check, hasSteps, onOpen }: ProblemListProps): ReactNode {
  const { problems, warnings, isCurrent, error } = check;
  return (
    <section
      className={styles.problems}
      aria-label="Problems"
      aria-live="polite"
      aria-busy={!isCurrent && !error}
    >
      {error && (
        <div className={styles.problem}>
          {ERROR}It could not be checked: {error.message}
        </div>
      )}
      {problems.map((problem) => (
        <button
          key={`${problem.line} ${problem.path} ${problem.message}`}
          type="button"
          className={styles.problem}
          onClick={() => onOpen(problem)}
        >
          {ERROR}
          <span>
            {problem.stepId && <b>{problem.stepId}: </b>}
            {problem.message}{" "}
            <Text span inherit c="dimmed">
              (line&nbsp;{problem.line})
            </Text>
          </span>
        </button>
      ))}
      {warnings.map((warning) => (
        <div key={warning} className={styles.problem}>
          <TriangleAlert size={14} color="var(--mantine-color-yellow-7)" aria-hidden />
          {warning}
        </div>
      ))}
      {!error && problems.length === 0 && (
        <div className={styles.problem}>
          {hasSteps && isCurrent ? (
            <CircleCheck size={14} color="var(--mantine-color-green-7)" aria-hidden />
          ) : (
            <CircleDashed size={14} color="var(--mantine-color-dimmed)" aria-hidden />
          )}
          {!hasSteps
            ? "Add a step to begin. Each step calls one tool."
            : isCurrent
              ? "No problems"
              : "Checking…"}
        </div>
      )}
    </section>
  );
}
