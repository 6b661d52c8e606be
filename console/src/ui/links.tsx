// Mantine's components as the router's links, with `to`, `params` and `search` checked.
import { Anchor, type AnchorProps, Button, type ButtonProps } from "@mantine/core";
import { createLink } from "@tanstack/react-router";
import type { ReactNode, Ref } from "react";

type WithRef<Props> = Props & { readonly ref?: Ref<HTMLAnchorElement> };

export const TextLink = createLink((props: WithRef<AnchorProps>): ReactNode => <Anchor {...props} />);

export const ButtonLink = createLink(
  (props: WithRef<ButtonProps>): ReactNode => <Button component="a" {...props} />,
);
