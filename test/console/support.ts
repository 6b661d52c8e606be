import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { type Browser, type BrowserContextOptions, chromium, type Locator, type Page } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { ConsoleService } from "#gen/console";
import { TokenService } from "#gen/tokens";
import { type BrokerOptions, TestBroker } from "../support/broker.js";

export const PHONE = { viewport: { width: 375, height: 740 }, hasTouch: true };

const WAIT_MS = Number(process.env.WAIT_MS ?? 30_000);
/** What the browser logs of a request that finds no daemon. */
const NETWORK_ERROR = /^Failed to load resource: net::ERR_/;

/** No name resolves, so neither a page nor the browser itself reaches anything but a test's own servers. */
const FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-proxy-server",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

interface OpenOptions extends BrowserContextOptions {
  /** Signs in with this client token in place of a link. `false` does not sign in. */
  readonly token?: string | false;
  /** Errors in the browser's console that the test brings about on purpose. */
  readonly expectedErrors?: readonly RegExp[];
  /** Runs before the first page is loaded. */
  prepare?(page: Page): Promise<unknown>;
}

/** A real daemon and a real browser. */
export class ConsoleBroker extends TestBroker {
  browser: Browser;
  #wasAway = false;

  async link() {
    return (await this.stub(ConsoleService).createConsoleLink({})).url;
  }

  async token(name: string, limits = {}) {
    return (await this.stub(TokenService).createToken({ name, ...limits })).value;
  }

  /** Opens a path such as "/tools" in a new profile. The test fails if any of its tabs logs an error. */
  async open(path = "/", { token, expectedErrors = [], prepare, ...options }: OpenOptions = {}) {
    const { origin, hash } = new URL(await this.link());
    const context = await this.browser.newContext({
      viewport: { width: 1280, height: 800 },
      locale: "en-GB",
      timezoneId: "UTC",
      reducedMotion: "reduce",
      permissions: ["clipboard-read", "clipboard-write"],
      ...options,
    });
    context.setDefaultTimeout(WAIT_MS);
    this.#wasAway = false;
    const errors: string[] = [];
    const note = (text: string) => {
      if (this.#wasAway && NETWORK_ERROR.test(text)) return;
      if (!expectedErrors.some((pattern) => pattern.test(text))) errors.push(text);
    };
    // Chromium logs each violation of the Content-Security-Policy as an error.
    context.on("console", (message) => message.type() === "error" && note(message.text()));
    context.on("weberror", (error) => note(error.error().stack ?? error.error().message));
    context.on("request", (request) => {
      if (!/^(http:\/\/127\.0\.0\.1:|data:|blob:)/.test(request.url())) note(`Asked for ${request.url()}`);
    });
    const page = await context.newPage();
    onTestFinished(async ({ task }) => {
      if (task.result?.state === "fail" && !page.isClosed()) await screenshot(page, `failed-${task.name}`);
      await context.close();
      expect(errors, "errors in the browser's console").toEqual([]);
    });
    await prepare?.(page);
    await page.goto(`${origin}/console${path}${token === undefined ? hash : ""}`);
    if (token) {
      await page.getByLabel("Client token").fill(token);
      await page.getByRole("button", { name: "Sign in" }).click();
    }
    if (token !== false) await page.locator("#main").waitFor();
    return page;
  }

  /** Stops the daemon, does the work and starts it again. */
  async whileAway(work: () => Promise<unknown>) {
    this.#wasAway = true;
    await this.stop();
    await work().finally(() => this.start());
  }
}

/** One daemon and one browser for the tests of a file. */
export function consoleBroker(options?: BrokerOptions) {
  const broker = new ConsoleBroker(options);
  beforeAll(async () => {
    const executablePath = execFileSync("sh", ["-c", "command -v chromium"]).toString().trim();
    [broker.browser] = await Promise.all([chromium.launch({ executablePath, args: FLAGS }), broker.start()]);
  });
  afterAll(async () => {
    await broker.browser?.close();
    await broker.close();
  });
  return broker;
}

export const button = (within: Page | Locator, name: string | RegExp) =>
  within.getByRole("button", { name, exact: true });
export const link = (within: Page | Locator, name: string | RegExp) =>
  within.getByRole("link", { name, exact: true });
export const shown = (locator: Locator) => locator.waitFor();
export const gone = (locator: Locator) => locator.waitFor({ state: "hidden" });

/** Saves NAME.png if SCREENSHOTS names a folder. */
export async function screenshot(page: Page, name: string) {
  const folder = process.env.SCREENSHOTS;
  if (folder)
    await page.screenshot({ path: join(folder, `${name.replace(/\W+/g, "-")}.png`), animations: "disabled" });
}
