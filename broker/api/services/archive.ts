import { ArchiveService, type ImportStackRequest } from "#gen/archive";
import type { Archive } from "../../knowledge/archive/archive.js";
import type { BackupSource } from "../../store/backup/write.js";
import { type Implementation, implement } from "../service.js";

export function archiveService(archive: Archive, source: BackupSource): Implementation {
  return implement(ArchiveService, {
    exportStack: ({ stackId }, { caller, signal }, send) =>
      archive.export({ ...caller, signal }, stackId, (data, progress) => send({ data, progress })),
    async importStack(stream, { caller, signal }, send) {
      // The stream has to outlive its requests, to carry the answer.
      const requests: AsyncIterableIterator<ImportStackRequest> = stream.iterator({
        destroyOnReturn: false,
      });
      const first: ImportStackRequest | undefined = (await requests.next()).value;
      async function* bytes(): AsyncGenerator<Uint8Array> {
        if (first) yield first.data;
        for await (const { data } of requests) yield data;
      }
      const { added, skipped, ...summary } = await archive.import({ ...caller, signal }, bytes(), {
        stackId: first?.stackId,
        trustRaises: first?.trustRaises ?? 0,
        onProgress: (value) => send.ifKeepingUp({ event: { case: "progress", value } }),
      });
      const value = { ...summary, added: BigInt(added), skipped: BigInt(skipped) };
      await send({ event: { case: "summary", value } });
    },
    async backUpHome(_, { signal }, send) {
      const { backUpHome } = await import("../../store/backup/write.js");
      await backUpHome(source, signal, (data, progress) => send({ data, progress }));
    },
    backUpDatabase: (_, { caller, signal }, send) =>
      archive.backUp({ ...caller, signal }, (data, progress) => send({ data, progress })),
  });
}
