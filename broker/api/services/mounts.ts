import { type ElicitRequest, MountService } from "#gen/mounts";
import { invalidRequest, tooLarge } from "../../base/errors.js";
import { unlessAborted, within } from "../../base/waiting.js";
import { CANCELLED, DECLINED, MAX_ANSWER_WAIT_MS } from "../../tools/elicitation.js";
import { OpenCall } from "../../tools/open-call.js";
import { isLongerThan } from "../../tools/payload.js";
import { type LoginDeps, Logins } from "../oauth/logins.js";
import { type Implementation, implement, type RpcContext } from "../service.js";

const MAX_QUESTION_BYTES = 64 * 1024;
const MAX_NAME_LENGTH = 128;

export function mountService(deps: LoginDeps): Implementation {
  const logins = new Logins(deps);
  return implement(MountService, {
    beginLogin: async (request) => ({ authorizationUrl: await logins.begin(request) }),
    finishLogin: async ({ name, callbackUrl }) => {
      await logins.finish(name, callbackUrl);
      return {};
    },
    getAccessToken: async ({ serverUrl, rejectedToken }, { caller }) => ({
      accessToken: await logins.accessToken(
        caller.senderId.slice("plugin:".length),
        serverUrl,
        rejectedToken,
      ),
    }),
    elicit: async (request, context) => ({ resultJson: await elicit(request, context) }),
  });
}

async function elicit(question: ElicitRequest, { caller, signal }: RpcContext): Promise<string> {
  const call = caller.parent;
  if (!(call instanceof OpenCall)) throw invalidRequest('A question needs its call\'s id in "tenon-call"');
  if (question.name.length > MAX_NAME_LENGTH || isLongerThan(MAX_QUESTION_BYTES, question.requestJson)) {
    throw tooLarge(`A question has at most ${MAX_QUESTION_BYTES} bytes, and its name ${MAX_NAME_LENGTH}`);
  }
  if (!call.elicit) return DECLINED;
  const over = new AbortController();
  call.suspendTimeout(over.signal);
  try {
    const answer = unlessAborted(signal, call.elicit(question, over.signal));
    return (await within(MAX_ANSWER_WAIT_MS, answer)) ?? CANCELLED;
  } finally {
    over.abort();
  }
}
