import "@mantine/core/styles.css";
import "@mantine/notifications/styles.css";
import "./shell.css";
import "../ui/ui.css";
import { Button, Loader, MantineProvider, Stack } from "@mantine/core";
import { Notifications } from "@mantine/notifications";
import { QueryClientProvider } from "@tanstack/react-query";
import { type AnyRouter, RouterProvider } from "@tanstack/react-router";
import { setNonce } from "get-nonce";
import { Activity, type ReactNode } from "react";
import { createRoot } from "react-dom/client";
import { queryClient } from "../api/queries.js";
import {
  checkSession,
  onSessionChange,
  sessionState,
  signIn,
  signOut,
  useSession,
  watchSession,
} from "../api/session.js";
import { ConfirmDialog } from "../ui/confirm.js";
import { styleNonce } from "../ui/nonce.js";
import { notifyFailure } from "../ui/notify.js";
import { Failed, Loading } from "../ui/states.js";
import { SignIn } from "./sign-in.js";
import { cssVariables, theme } from "./theme.js";

const LINK_PREFIX = "#link=";

export function start(router: AnyRouter): void {
  // A dialog locks the page's scrolling with a style element.
  setNonce(styleNonce());
  forgetDataWithHolder();
  watchSession();
  addEventListener("hashchange", () => void followLink());
  void followLink().then(checkSession);
  createRoot(document.getElementById("root") as HTMLElement).render(
    <MantineProvider
      theme={theme}
      cssVariablesResolver={cssVariables}
      defaultColorScheme="auto"
      getStyleNonce={styleNonce}
    >
      <QueryClientProvider client={queryClient}>
        <App router={router} />
        <Notifications limit={3} />
      </QueryClientProvider>
    </MantineProvider>,
  );
}

async function followLink(): Promise<void> {
  if (!location.hash.startsWith(LINK_PREFIX)) return;
  const link = location.hash.slice(LINK_PREFIX.length);
  history.replaceState(history.state, "", location.pathname + location.search);
  await signIn({ link }).catch((error) => notifyFailure("The link did not sign you in", error));
}

/** Whose rights the page's data was read with. */
function holder(): string | undefined {
  const { identity } = sessionState();
  return identity && (identity.tokenId || identity.principal);
}

function forgetDataWithHolder(): void {
  let last = holder();
  onSessionChange(() => {
    if (holder() !== last) queryClient.getQueryCache().clear();
    last = holder();
  });
}

function App({ router }: { readonly router: AnyRouter }): ReactNode {
  const { phase, identity, isAway, refusal } = useSession();
  return (
    <div className="frame">
      <div role="status">
        {isAway && (
          <div className="away-banner">
            <Loader size={14} color="currentColor" aria-hidden />
            <span>
              <b>The daemon is away.</b> The console will carry on when it is back.
            </span>
          </div>
        )}
      </div>
      {identity && (
        <Activity key={holder()} mode={phase === "signed-in" ? "visible" : "hidden"}>
          <RouterProvider router={router} />
          <ConfirmDialog />
        </Activity>
      )}
      {phase !== "signed-in" && refusal && (
        <main className="centered">
          <Stack>
            <Failed error={refusal} onRetry={checkSession} />
            <Button
              variant="default"
              onClick={() =>
                signOut().catch((error) => notifyFailure("Signed out in this browser only", error))
              }
            >
              Sign out
            </Button>
          </Stack>
        </main>
      )}
      {phase === "checking" && !refusal && <Loading />}
      {phase === "signed-out" && !refusal && <SignIn hasEnded={identity !== undefined} />}
    </div>
  );
}
