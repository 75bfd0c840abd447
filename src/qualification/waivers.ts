import { own } from '../core/json.js';
import type { QualificationPlan } from '../policy/qualification.js';
import type { QualificationReport } from './gates.js';

/** Altered artifacts are a fault of the run, whatever the project does without. */
const NEVER_WAIVED = 'evidence:evidence-hashes-verified';

/** Applies the policy's waivers. One excuses evidence that is missing, never a failure that the run saw. */
export function withWaivers(report: QualificationReport, plan: QualificationPlan): QualificationReport {
  const { waive, splitPlan, calibration, load } = plan;
  // An artifact that the plan names, and that did not qualify, is a failure too.
  const inexcusable = [
    NEVER_WAIVED,
    splitPlan && 'evidence:immutable-splits',
    calibration && 'evidence:calibration-qualified',
    load && 'evidence:load-manifest-qualified',
  ];
  const gates = report.gates.map((gate) => {
    const reason = own(waive, gate.id);
    const excused =
      reason !== undefined && gate.failed.length === 0 && !gate.missing.some((one) => inexcusable.includes(one));
    return excused ? { ...gate, status: 'waived' as const, reason } : gate;
  });
  return { ...report, gates, decision: gates.some(({ status }) => status === 'fail') ? 'HOLD' : 'PROMOTE' };
}
