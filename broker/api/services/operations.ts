import { OperationService } from "#gen/operations";
import type { Operations } from "../../jobs/operations/operations.js";
import { type Implementation, implement } from "../service.js";

export function operationService(operations: Operations): Implementation {
  const needs = "operations";
  return implement(OperationService, {
    queueOperation: { needs, run: (request, context) => operations.queueTool(context, request) },
    getOperation: { needs, run: ({ id }, context) => operations.get(context, id) },
    waitOperation: { needs, run: ({ id }, context) => operations.wait(context, id, context.signal) },
    watchOperation: {
      needs,
      async run({ id }, context, send) {
        await operations.watch(context, id, context.signal, send);
      },
    },
    cancelOperation: { needs, run: ({ id }, context) => operations.cancel(context, id) },
    listOperations: { needs, run: (request, context) => operations.list(context, request) },
  });
}
