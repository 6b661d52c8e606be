import { Anchor, type AnchorProps } from "@mantine/core";
import { createLink } from "@tanstack/react-router";
import type { ReactNode, Ref } from "react";

type Props = AnchorProps & { readonly children?: ReactNode; readonly ref?: Ref<HTMLAnchorElement> };

/** For a page's `back`. */
export const BackLink = createLink(
  ({ children, ...rest }: Props): ReactNode => (
    <Anchor {...rest} aria-current={false}>
      <span aria-hidden>← </span>
      {children}
    </Anchor>
  ),
);
