import type { ReactNode } from "react";
import { TrustService } from "#gen/trust";
import { useCan } from "../../api/session.js";
import { TextLink } from "../../ui/links.js";

/** A principal, with a link to the trust in it where there is any to see. */
export function SourceLink({ source }: { readonly source: string }): ReactNode {
  const maySee = useCan()(TrustService.method.getTrust);
  if (!maySee || source === "operator") return <span>{source}</span>;
  return (
    <TextLink to="/access/sources/$source" params={{ source }}>
      {source}
    </TextLink>
  );
}
