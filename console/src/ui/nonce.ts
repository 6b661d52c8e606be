/** The Content-Security-Policy lets in only the style elements that carry this. */
export function styleNonce(): string {
  return document.querySelector<HTMLElement>("meta[property=csp-nonce]")?.nonce ?? "";
}
