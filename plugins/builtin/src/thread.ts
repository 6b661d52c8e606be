import type { Job } from "./threads.js";

// What each worker thread runs. The SDK is lent to the plugin's main thread only, so no module here may import it.

export default async function serve({ module, name, inputJson }: Job): Promise<string> {
  return (await import(`./${module}.js`))[name](inputJson);
}
