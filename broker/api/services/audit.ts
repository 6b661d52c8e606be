import { AuditService } from "#gen/audit";
import type { Audit } from "../../policy/audit/audit.js";
import type { Refusals } from "../../tools/refusals.js";
import { type Implementation, implement } from "../service.js";

export function auditService(audit: Audit, refusals: Refusals): Implementation {
  return implement(AuditService, {
    listAuditRecords: {
      needs: "operator",
      run: async (request) => {
        await refusals.flush();
        return audit.list(request);
      },
    },
  });
}
