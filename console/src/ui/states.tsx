import { Alert, Button, Loader, Text } from "@mantine/core";
import { CircleAlert, Inbox, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { TenonError } from "#sdk/errors";

export function Loading(): ReactNode {
  return (
    <div className="state state-loading" role="progressbar" aria-label="Loading">
      <Loader size="sm" color="gray" />
    </div>
  );
}

interface EmptyProps {
  readonly title: string;
  readonly icon?: LucideIcon;
  readonly action?: ReactNode;
  /** What would fill it. */
  readonly children?: ReactNode;
}

export function Empty({ title, icon: Icon = Inbox, action, children }: EmptyProps): ReactNode {
  return (
    <div className="state">
      <span className="state-icon">
        <Icon size={20} aria-hidden />
      </span>
      <Text fw={600} size="md">
        {title}
      </Text>
      {children && (
        <Text component="div" c="dimmed" maw={420}>
          {children}
        </Text>
      )}
      {action && <div className="state-action">{action}</div>}
    </div>
  );
}

interface FailedProps {
  readonly error: unknown;
  readonly title?: string;
  onRetry?(): unknown;
}

export function Failed({ error, title, onRetry }: FailedProps): ReactNode {
  const { message, reason } = TenonError.from(error);
  return (
    <Alert color="red" title={title} icon={<CircleAlert size={18} aria-hidden />} flex="none">
      <div className="prose">{message}</div>
      {reason && (
        <Text size="xs" c="dimmed" ff="monospace" mt={4}>
          {reason}
        </Text>
      )}
      {onRetry && (
        <Button variant="default" size="xs" mt="sm" onClick={() => onRetry()}>
          Try again
        </Button>
      )}
    </Alert>
  );
}

interface LoadedProps<Data> {
  readonly query: { readonly data: Data | undefined; readonly error: unknown; refetch(): unknown };
  children(data: Data): ReactNode;
}

/** A query's loading and failed states. Data that could not be refreshed stays, below the failure. */
export function Loaded<Data>({ query: { data, error, refetch }, children }: LoadedProps<Data>): ReactNode {
  return (
    <>
      {error ? <Failed error={error} onRetry={refetch} /> : data === undefined && <Loading />}
      {data !== undefined && children(data)}
    </>
  );
}
