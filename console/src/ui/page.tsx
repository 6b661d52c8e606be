import { Group, Text, Title } from "@mantine/core";
import { useDocumentTitle } from "@mantine/hooks";
import { type ReactNode, useId } from "react";

interface PageProps {
  /** The heading, and the title of the browser's tab. */
  readonly title: string;
  readonly description?: ReactNode;
  /** Above the heading, such as a link to the list that this page belongs to. */
  readonly back?: ReactNode;
  /** After the heading, such as a state. */
  readonly badge?: ReactNode;
  readonly actions?: ReactNode;
  /** The page is as large as the window and does not scroll, for a child that does, such as a VirtualList. */
  readonly fill?: boolean;
  readonly children?: ReactNode;
}

export function Page({ title, description, back, badge, actions, fill, children }: PageProps): ReactNode {
  useDocumentTitle(`${title} · Tenon`);
  return (
    <div className="page" data-fill={fill || undefined}>
      <header className="page-header">
        <div>
          {back && <div className="page-back">{back}</div>}
          <Group gap="sm">
            <Title order={1}>{title}</Title>
            {badge}
          </Group>
          {description && (
            <Text component="div" c="dimmed" mt={2}>
              {description}
            </Text>
          )}
        </div>
        {actions && <Group gap="xs">{actions}</Group>}
      </header>
      {children}
    </div>
  );
}

interface PanelProps {
  readonly title?: string;
  readonly actions?: ReactNode;
  /** No padding, for a table or a list. */
  readonly flush?: boolean;
  /** It takes the height that is left in a page with `fill`. */
  readonly fill?: boolean;
  readonly children: ReactNode;
}

export function Panel({ title, actions, flush, fill, children }: PanelProps): ReactNode {
  const id = useId();
  return (
    <section className="panel" aria-labelledby={title && id} data-fill={fill || undefined}>
      {(title || actions) && (
        <header>
          <Title order={2} size="h3" id={id}>
            {title}
          </Title>
          <Group gap="xs">{actions}</Group>
        </header>
      )}
      <div className="panel-body" data-flush={flush || undefined}>
        {children}
      </div>
    </section>
  );
}

/** Names with their values. One without a value is left out. */
export function Facts({ facts }: { readonly facts: Readonly<Record<string, ReactNode>> }): ReactNode {
  return (
    <dl className="facts">
      {Object.entries(facts).map(
        ([name, value]) =>
          (value || value === 0) && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}
