// The host loads this before any SDK, so it imports nothing.

/** Where a launched plugin attaches, and as whom. */
export interface Launch {
  readonly address: string;
  readonly token: string;
}

/**
 * The key of the method by which a plugin serves itself. The broker's host calls it on plugins that were
 * made by any version of the SDK, so neither the key nor the method's signature can change.
 */
export const SERVE: unique symbol = Symbol.for("tenon.serve");

export interface Servable {
  [SERVE](launch: Launch): Promise<never>;
}

/** Takes the token out of the environment, so that the plugin's own children do not inherit it. */
export function takeLaunch(): Launch {
  const { TENON_ADDRESS: address, TENON_TOKEN: token } = process.env;
  delete process.env.TENON_TOKEN;
  if (address && token) return { address, token };
  throw new Error(
    "TENON_ADDRESS and TENON_TOKEN are not set. The broker launches a plugin: try `tenon plugin add PATH`",
  );
}
