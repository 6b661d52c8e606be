import { ActionIcon, Drawer } from "@mantine/core";
import { Link, Navigate, Outlet, useLocation } from "@tanstack/react-router";
import { Menu as MenuIcon } from "lucide-react";
import { type ReactNode, useEffect, useRef, useState } from "react";
import { useCan } from "../api/session.js";
import type { Screen } from "../routing/screen.js";
import { AccountMenu } from "./account-menu.js";
import { Brand } from "./brand.js";
import { ForbiddenPage } from "./problem-pages.js";
import { SCREENS } from "./screens.js";

export function Layout(): ReactNode {
  const can = useCan();
  const pathname = useLocation({ select: (location) => location.pathname });
  const [isMenuOpen, setMenuOpen] = useState(false);
  const main = useRef<HTMLElement>(null);
  const allowed = SCREENS.filter(({ needs }) => needs.some(can));
  const current = SCREENS.find(({ path }) => `${pathname.toLowerCase()}/`.startsWith(`${path}/`));

  // A keyboard or a screen reader goes on from the new screen. Within one, the focus stays unless it was lost.
  const previous = useRef({ current, pathname });
  useEffect(() => {
    const before = previous.current;
    previous.current = { current, pathname };
    if (before.pathname === pathname || before.pathname === "/") return;
    if (before.current !== current || document.activeElement === document.body)
      main.current?.focus({ preventScroll: true });
  }, [current, pathname]);

  const content = (): ReactNode => {
    if (pathname === "/")
      return allowed[0] ? <Navigate to={allowed[0].path as string} replace /> : <ForbiddenPage />;
    return current && !allowed.includes(current) ? <ForbiddenPage title={current.title} /> : <Outlet />;
  };

  return (
    <div className="shell">
      {/* biome-ignore lint/a11y/useValidAnchor: Following the link would add an entry to the history. */}
      <a
        className="skip-link"
        href="#main"
        onClick={(event) => {
          event.preventDefault();
          main.current?.focus();
        }}
      >
        Skip to content
      </a>
      <header className="top-bar">
        <Brand />
        <ActionIcon
          variant="subtle"
          color="gray"
          size="xl"
          aria-label="Menu"
          aria-expanded={isMenuOpen}
          onClick={() => setMenuOpen(true)}
        >
          <MenuIcon size={22} />
        </ActionIcon>
      </header>
      <div className="sidebar">
        <Brand />
        <Navigation screens={allowed} />
        <AccountMenu />
      </div>
      <Drawer opened={isMenuOpen} onClose={() => setMenuOpen(false)} position="right" size={280} title="Menu">
        <Navigation screens={allowed} onChoose={() => setMenuOpen(false)} />
        <AccountMenu />
      </Drawer>
      <main id="main" ref={main} tabIndex={-1}>
        {content()}
      </main>
    </div>
  );
}

function Navigation({
  screens,
  onChoose,
}: {
  readonly screens: readonly Screen[];
  onChoose?(): void;
}): ReactNode {
  return (
    <nav className="navigation" aria-label="Screens">
      {screens.map(({ path, title, icon: Icon, Badge }) => (
        <Link key={path} to={path as string} className="nav-item" onClick={onChoose}>
          <Icon size={17} aria-hidden />
          <span style={{ flex: 1 }}>{title}</span>
          {Badge && <Badge />}
        </Link>
      ))}
    </nav>
  );
}
