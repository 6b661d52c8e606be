import { ImportService } from "#gen/import";
import type { Documents } from "../../knowledge/import/documents.js";
import type { Imports } from "../../knowledge/import/imports.js";
import { asStream } from "../../knowledge/import/upload.js";
import { type Implementation, implement } from "../service.js";

export function importService(imports: Imports, documents: Documents): Implementation {
  return implement(ImportService, {
    importDocument: (requests, { caller, signal }) => imports.add({ ...caller, signal }, requests),
    uploadDocument: (request, { caller, signal }) => imports.add({ ...caller, signal }, asStream(request)),
    getDocument: (request, { caller, signal }) => documents.get({ ...caller, signal }, request),
    listDocuments: (request, { caller }) => documents.list(caller, request),
    async deleteDocument(request, { caller }) {
      await documents.delete(caller, request);
      return {};
    },
    listDocumentPaths: (request, { caller }) => documents.listPaths(caller, request),
    async deleteDocumentPath(request, { caller }) {
      await documents.deletePath(caller, request);
      return {};
    },
  });
}
