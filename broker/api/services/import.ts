import { ImportService } from "#gen/import";
import type { Documents } from "../../knowledge/import/documents.js";
import type { Imports } from "../../knowledge/import/imports.js";
import { type Implementation, implement } from "../service.js";

export function importService(imports: Imports, documents: Documents): Implementation {
  return implement(ImportService, {
    importDocument: {
      needs: "import",
      // The stream has to outlive its requests, to carry the answer.
      run: (stream, context) => imports.add(context, stream.iterator({ destroyOnReturn: false })),
    },
    getDocument: { needs: "import", run: (request, context) => documents.get(context, request) },
    listDocuments: { needs: "import", run: (request, context) => documents.list(context, request) },
    deleteDocument: {
      needs: "import",
      async run(request, context) {
        await documents.delete(context, request);
        return {};
      },
    },
  });
}
