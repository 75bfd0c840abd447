import { isSealed, seal } from '../integrity/digest.js';
import type { GateReport, GateRow } from './report.js';

// Reports of 0.1.0 give `newcombe` its full name. Only the report that is derived again shows which gates wrote the short one.

export const upgradedRows = (stored: readonly GateRow[], derived: readonly GateRow[]): GateRow[] =>
  stored.map((row, at) =>
    row.statistic?.method === 'newcombe-10' && derived[at]?.statistic?.method === 'newcombe'
      ? { ...row, statistic: { ...row.statistic, method: 'newcombe' } }
      : row,
  );

/** A stored report as it would be written today. One that does not match its own digest stays as it is. */
export function upgradedReport(stored: GateReport, derived: GateReport): GateReport {
  const { digest: _, ...body } = stored;
  return isSealed(stored)
    ? seal({ ...body, gateEvidence: upgradedRows(body.gateEvidence, derived.gateEvidence) })
    : stored;
}
