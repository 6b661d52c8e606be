import { createRequire } from "node:module";
import { dirname } from "node:path";

const require = createRequire(import.meta.url);

/** The folder of the tenon-broker package, in a checkout or installed. */
export const PACKAGE_ROOT = dirname(require.resolve("#package"));
export const VERSION: string = require("#package").version;
export const NODE_RANGE: string = require("#package").engines.node;
export const PROTOCOL_VERSION = 1;
