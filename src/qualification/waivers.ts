import { own } from '../core/json.js';
import type { QualificationPlan } from '../policy/qualification.js';
import type { QualificationReport } from './gates.js';

/** Altered artifacts are a fault of the run, whatever the project does without. */
const NEVER_WAIVED = 'evidence:evidence-hashes-verified';

/** Applies the policy's waivers. One excuses evidence that is missing, never a failure that the run saw. */
export function withWaivers(report: QualificationReport, { waive }: QualificationPlan): QualificationReport {
  const gates = report.gates.map((gate) => {
    const reason = own(waive, gate.id);
    const excused = reason !== undefined && gate.failed.length === 0 && !gate.missing.includes(NEVER_WAIVED);
    return excused ? { ...gate, status: 'waived' as const, reason } : gate;
  });
  return { ...report, gates, decision: gates.some(({ status }) => status === 'fail') ? 'HOLD' : 'PROMOTE' };
}
