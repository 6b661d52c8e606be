import { Alert, Group, Stack } from "@mantine/core";
import { useBlocker } from "@tanstack/react-router";
import { KeyRound } from "lucide-react";
import { type ReactNode, useState } from "react";
import { type CreateTokenResponse, TokenService } from "#gen/tokens";
import { useRpc } from "../../../api/queries.js";
import { useCan } from "../../../api/session.js";
import { BackLink } from "../../../ui/back-link.js";
import { CodeView } from "../../../ui/code-view.js";
import { confirm } from "../../../ui/confirm.js";
import { CopyButton } from "../../../ui/copy-button.js";
import { ButtonLink } from "../../../ui/links.js";
import { Facts, Page, Panel } from "../../../ui/page.js";
import { Empty, Loaded } from "../../../ui/states.js";
import { Time } from "../../../ui/time.js";
import { TokenForm } from "./form.js";
import { describeRights } from "./request.js";

const { listPermissions, createToken } = TokenService.method;

export function NewTokenPage(): ReactNode {
  const mayCreate = useCan()(createToken);
  const query = useRpc(listPermissions, {}, { enabled: mayCreate });
  const [made, setMade] = useState<CreateTokenResponse>();
  const content = (): ReactNode => {
    if (!mayCreate) return <Empty title="Only the operator makes tokens" />;
    if (made) return <MadeToken made={made} />;
    return (
      <Loaded query={query}>
        {({ permissions }) => <TokenForm offered={permissions} onMade={setMade} />}
      </Loaded>
    );
  };
  return (
    <Page
      title={made ? "Your new token" : "Make a token"}
      description="Its limits never change. For other limits, make another token."
      back={<BackLink to="/access/tokens">Tokens</BackLink>}
    >
      {content()}
    </Page>
  );
}

async function wantsToStay(): Promise<boolean> {
  return !(await confirm({
    title: "Have you copied the token?",
    body: "It cannot be shown again.",
    action: "Leave",
    destructive: false,
  }));
}

function MadeToken({ made: { token, value } }: { readonly made: CreateTokenResponse }): ReactNode {
  useBlocker({ shouldBlockFn: wantsToStay });
  return (
    <Stack maw={760}>
      <Alert color="yellow" icon={<KeyRound size={18} aria-hidden />}>
        Copy it now. It is shown only this once, since the daemon keeps only its hash.
      </Alert>
      <CodeView label="Token" text={value} />
      {token && (
        <Panel>
          <Facts
            facts={{
              "Acts as": `client:${token.name}`,
              May: describeRights(token),
              Stacks: token.stackIds.join(", ") || "All",
              Expires: token.expiresAt ? <Time value={token.expiresAt} absolute /> : "Never",
              "To use it":
                "Set TENON_TOKEN to it, send it as a bearer token, or sign in to this console with it.",
            }}
          />
        </Panel>
      )}
      <Group gap="xs">
        <CopyButton text={value} label="Copy the token" withLabel />
        <ButtonLink to="/access/tokens" size="xs" ignoreBlocker replace>
          I have copied it
        </ButtonLink>
      </Group>
    </Stack>
  );
}
