import { Button } from "@mantine/core";
import { Link } from "@tanstack/react-router";
import { Compass, Lock, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import { messageOf } from "#sdk/errors";
import { useIdentity } from "../api/session.js";
import { Page } from "../ui/page.js";
import { Empty } from "../ui/states.js";

function HomeButton(): ReactNode {
  return (
    <Button component={Link} to="/" variant="default">
      Go to the start
    </Button>
  );
}

export function NotFoundPage(): ReactNode {
  return (
    <Page title="Not found">
      <Empty icon={Compass} title="There is no such page" action={<HomeButton />}>
        The address may be mistyped, or from another version of Tenon.
      </Empty>
    </Page>
  );
}

/** Without a title, the session may see no screen at all. */
export function ForbiddenPage({ title }: { readonly title?: string }): ReactNode {
  const { principal } = useIdentity();
  return (
    <Page title={title ?? "No screens"}>
      <Empty
        icon={Lock}
        title={title ? "Your token does not allow this screen" : "Your token allows no screen"}
        action={title && <HomeButton />}
      >
        You are signed in as {principal}. The operator can make a token with more permissions.
      </Empty>
    </Page>
  );
}

export function CrashPage({ error }: { readonly error: unknown }): ReactNode {
  const reload = (
    <Button variant="default" onClick={() => location.reload()}>
      Reload
    </Button>
  );
  return (
    <Page title="Something went wrong">
      <Empty icon={TriangleAlert} title="This page could not be shown" action={reload}>
        {messageOf(error)}
      </Empty>
    </Page>
  );
}
