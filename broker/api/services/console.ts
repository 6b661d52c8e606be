import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import { ConsoleService } from "#gen/console";
import { invalidRequest } from "../../base/errors.js";
import { sizeOfPage, takePage } from "../../base/paging.js";
import type { ConsoleSessions } from "../../policy/access/console-sessions.js";
import { type Implementation, implement } from "../service.js";

/** More than a listed session takes. */
const SESSION_BYTES = 256;

/** `serve` gives the URL of the console on loopback. */
export function consoleService(sessions: ConsoleSessions, serve: () => Promise<string>): Implementation {
  return implement(ConsoleService, {
    createConsoleLink: async () => {
      const url = await serve();
      const { code, expiresAt } = sessions.newLink();
      // A browser sends no fragment, so the code reaches no log, and a preview of the link does not use it up.
      return { url: `${url}#link=${code}`, expiresAt: timestampFromMs(expiresAt) };
    },
    listConsoleSessions: async ({ pageSize, pageToken }) => {
      const rest = (await sessions.list()).filter(({ id }) => id > pageToken);
      const { page, continueAfter } = takePage(rest, sizeOfPage(pageSize), () => SESSION_BYTES);
      return {
        sessions: page.map(({ id, principal, tokenId, createdAt, expiresAt }) => ({
          id,
          principal,
          tokenId,
          createdAt: timestampFromMs(createdAt),
          expiresAt: timestampFromMs(expiresAt),
        })),
        nextPageToken: continueAfter?.id ?? "",
      };
    },
    endConsoleSessions: async ({ which }) => {
      if (!which.value) throw invalidRequest("Name a session's id, or ask for all");
      return { ids: await (which.case === "id" ? sessions.end(which.value) : sessions.endAll()) };
    },
  });
}
