import { OperationService } from "#gen/operations";
import type { Operations } from "../../jobs/operations/operations.js";
import { type Implementation, implement } from "../service.js";

export function operationService(operations: Operations): Implementation {
  return implement(OperationService, {
    async queueOperation(request, { caller }) {
      // The RPC itself was counted against the caller's rate.
      await operations.admitTool(caller, request, "free");
      return operations.queueTool(caller, request);
    },
    getOperation: ({ id }, { caller }) => operations.get(caller, id),
    waitOperation: ({ id }, { caller, signal }) => operations.wait(caller, id, signal),
    async watchOperation({ id }, { caller, signal }, send) {
      await operations.watch(caller, id, signal, send);
    },
    cancelOperation: ({ id }, { caller }) => operations.cancel(caller, id),
    listOperations: (request, { caller }) => operations.list(caller, request),
  });
}
