import { Link } from "@tanstack/react-router";
import type { ReactNode } from "react";
import classes from "./section-tabs.module.css";

interface SectionTabsProps {
  readonly label: string;
  readonly sections: readonly { readonly title: string; readonly path: string }[];
  /** The search params that go along from one section to the next. */
  readonly search?: object;
}

/** Links to the sections of a screen, which look like tabs. */
export function SectionTabs({ label, sections, search }: SectionTabsProps): ReactNode {
  return (
    <nav aria-label={label} className={classes.tabs}>
      {sections.map(({ title, path }) => (
        <Link key={path} to={path} search={search} activeOptions={{ exact: true, includeSearch: false }}>
          {title}
        </Link>
      ))}
    </nav>
  );
}
