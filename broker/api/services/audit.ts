import { AuditService } from "#gen/audit";
import type { Audit } from "../../policy/audit/audit.js";
import type { Refusals } from "../../policy/audit/refusals.js";
import { type Implementation, implement } from "../service.js";

export function auditService(audit: Audit, refusals: Refusals): Implementation {
  return implement(AuditService, {
    listAuditRecords: async (request) => {
      await refusals.flush();
      return audit.list(request);
    },
  });
}
