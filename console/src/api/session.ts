// Who is signed in, and whether the daemon answers. One question, GetIdentity, settles both.
import { type DescMethod, equals, fromJson } from "@bufbuild/protobuf";
import { useCallback, useSyncExternalStore } from "react";
import { type GetIdentityResponse, GetIdentityResponseSchema, IdentityService } from "#gen/identity";
import { FailureSchema } from "#gen/tools";
import { fromFailure, type TenonError } from "#sdk/errors";
import { Reason } from "#sdk/reasons";
import { call, failureListeners } from "./client.js";
import { hasReason, toTenonError } from "./errors.js";
import { SECRET_KEY, sessionHeaders, storedSecret, storeSecret } from "./secret.js";

export interface SessionState {
  readonly phase: "checking" | "signed-in" | "signed-out";
  /** It outlasts a session that ends by itself, so that unsaved work is still there after the next sign-in. */
  readonly identity: GetIdentityResponse | undefined;
  readonly isAway: boolean;
  /** Why the daemon will not say who is signed in, although the session has not ended. */
  readonly refusal: TenonError | undefined;
}

const { getIdentity } = IdentityService.method;
const CHECK_EVERY_MS = 10_000;
const CHECK_WHILE_AWAY_MS = 1000;
const CHECK_TIMEOUT_MS = 15_000;

let state: SessionState = { phase: "checking", identity: undefined, isAway: false, refusal: undefined };
const listeners = new Set<() => void>();
let checking: AbortController | undefined;
let nextCheck: ReturnType<typeof setTimeout> | undefined;

export function sessionState(): SessionState {
  return state;
}

export function onSessionChange(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

function update(change: Partial<SessionState>): void {
  if (Object.entries(change).every(([key, value]) => state[key as keyof SessionState] === value)) return;
  state = { ...state, ...change };
  for (const listener of [...listeners]) listener();
}

/** Asks the daemon now, and again from time to time while the tab is shown. */
export async function checkSession(): Promise<void> {
  clearTimeout(nextCheck);
  checking?.abort();
  checking = undefined;
  const secret = storedSecret();
  if (!secret) return update({ phase: "signed-out", isAway: false, refusal: undefined });
  const own = new AbortController();
  checking = own;
  const signal = AbortSignal.any([own.signal, AbortSignal.timeout(CHECK_TIMEOUT_MS)]);
  const answer = await call(getIdentity, {}, { signal }).catch(toTenonError);
  if (checking !== own) return;
  checking = undefined;
  if (hasReason(answer, Reason.BadToken)) {
    // Another tab may have signed in meanwhile.
    if (storedSecret() === secret) storeSecret(undefined);
    return checkSession();
  }
  if (!(answer instanceof Error)) {
    const identity =
      state.identity && equals(GetIdentityResponseSchema, state.identity, answer) ? state.identity : answer;
    update({ phase: "signed-in", identity, isAway: false, refusal: undefined });
  } else if (hasReason(answer, Reason.NoDaemon, Reason.Cancelled)) update({ isAway: true });
  else update({ isAway: false, refusal: answer });
  nextCheck = setTimeout(checkIfShown, state.isAway ? CHECK_WHILE_AWAY_MS : CHECK_EVERY_MS);
}

function checkIfShown(): void {
  if (!document.hidden && !checking) void checkSession();
}

export function watchSession(): void {
  document.addEventListener("visibilitychange", checkIfShown);
  addEventListener("storage", ({ key }) => (key === SECRET_KEY || key === null) && void checkSession());
  failureListeners.add((error, method) => {
    if (method !== getIdentity && !checking && hasReason(error, Reason.NoDaemon, Reason.BadToken))
      void checkSession();
  });
}

export function untilPresent(): Promise<void> {
  return new Promise((resolve) => {
    if (!state.isAway) return resolve();
    const stop = onSessionChange(() => {
      if (state.isAway) return;
      stop();
      resolve();
    });
  });
}

export async function signIn(proof: { link: string } | { token: string }): Promise<void> {
  const { secret } = await (await requestSession("POST", JSON.stringify(proof))).json();
  storeSecret(secret);
  await checkSession();
}

/** This browser forgets the session even if the daemon cannot be told, which is then the error. */
export async function signOut(): Promise<void> {
  try {
    await requestSession("DELETE");
  } finally {
    storeSecret(undefined);
    update({ phase: "signed-out", identity: undefined });
    await checkSession();
  }
}

async function requestSession(method: string, body?: string): Promise<Response> {
  try {
    const response = await fetch("/console/session", { method, body, headers: sessionHeaders() });
    if (response.ok) return response;
    throw fromFailure(fromJson(FailureSchema, await response.json()));
  } catch (thrown) {
    throw toTenonError(thrown);
  }
}

export function useSession(): SessionState {
  return useSyncExternalStore(onSessionChange, sessionState);
}

/** For the screens, which are shown only to someone who has signed in. */
export function useIdentity(): GetIdentityResponse {
  const { identity } = useSession();
  if (!identity) throw new Error("Nobody has signed in");
  return identity;
}

export type Can = (method: DescMethod) => boolean;

/** Tells whether the session's permissions allow an RPC. */
export function useCan(): Can {
  const { rpcs } = useIdentity();
  return useCallback(({ parent, name }) => rpcs.includes(`${parent.typeName}/${name}`), [rpcs]);
}
