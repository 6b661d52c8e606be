import { ApprovalService } from "#gen/approvals";
import type { Approvals } from "../../policy/approvals/approvals.js";
import { type Implementation, implement } from "../service.js";

export function approvalService(approvals: Approvals): Implementation {
  return implement(ApprovalService, {
    listApprovals: (request, { caller }) => approvals.list(caller, request),
    getApproval: ({ id }, { caller }) => approvals.get(caller, id),
    approveCall: ({ id }, { caller }) => approvals.decide(caller, id, "approved"),
    denyCall: ({ id, reason }, { caller }) => approvals.decide(caller, id, "denied", reason),
  });
}
