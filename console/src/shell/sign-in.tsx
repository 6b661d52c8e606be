import { Alert, Button, Card, Code, Divider, Stack, Text, TextInput, Title } from "@mantine/core";
import { useDocumentTitle } from "@mantine/hooks";
import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { signIn } from "../api/session.js";
import { Brand } from "./brand.js";

export function SignIn({ hasEnded }: { readonly hasEnded: boolean }): ReactNode {
  const [token, setToken] = useState("");
  const { mutate, reset, isPending, error } = useMutation({
    mutationFn: () => signIn({ token: token.trim() }),
  });
  useDocumentTitle("Sign in · Tenon");
  return (
    <main className="centered">
      <Card padding="xl" shadow="xs">
        <form
          onSubmit={(event) => {
            event.preventDefault();
            mutate();
          }}
        >
          <Stack>
            <Brand />
            <Title order={1} mt="xs">
              Sign in
            </Title>
            {hasEnded && (
              <Alert color="yellow">Your session has ended. Sign in again to go on where you were.</Alert>
            )}
            <Text>
              As the operator, run <Code>tenon console</Code> on the daemon's machine. It opens a link that
              signs you in.
            </Text>
            <Divider label="or" />
            <TextInput
              type="password"
              label="Client token"
              description="You will see only what it may do."
              placeholder="tenon_…"
              autoComplete="off"
              required
              withAsterisk={false}
              value={token}
              error={error?.message}
              errorProps={{ role: "alert" }}
              onChange={({ target }) => {
                setToken(target.value);
                reset();
              }}
            />
            <Button type="submit" loading={isPending}>
              Sign in
            </Button>
          </Stack>
        </form>
      </Card>
    </main>
  );
}
