import { attempt, GatewrightError } from '../../core/errors.js';
import { dig } from '../../core/json.js';
import { worst } from '../../core/outcome.js';
import { serverIntegrity } from '../../gates/upstream.js';
import { profileOf } from '../../qualification/profile.js';
import { releaseRecordOf, releaseShortfalls } from '../../qualification/release-record.js';
import type { Finding } from '../../verdict/finding.js';
import type { CheckedQualification } from './parts.js';

/** The full release record of a qualification, under the same integrity allowlist as the gates, with what keeps it from promoting. */
export function fullRecordOf(run: CheckedQualification, sourceState: string, blockers: readonly Finding[]) {
  const plan = run.currentPlan;
  if (!plan) return { record: undefined, reasons: [] };
  const integrity = serverIntegrity({
    filesRead: run.manifest.evidence.length,
    interval: run.facts.metrics !== null,
    baseline: false,
    findings: blockers,
    decision: worst(blockers.map(({ outcome }) => outcome)),
    subject: { runId: run.manifest.runId, sourceState },
  });
  const record = attempt(() => releaseRecordOf(run, { ...run.facts, integrity }, profileOf(plan)));
  if (record instanceof GatewrightError) return { record: undefined, reasons: [record.message] };
  const unstable = (['stability', 'injectionSensitivity'] as const)
    .filter((name) => plan[name] && dig(run.facts.metrics, name, 'decision') !== 'stable')
    .map((name) => `${name} must be shown within its maximumChangedRate`);
  return { record, reasons: run.decision === 'PROMOTE' ? [...releaseShortfalls(record), ...unstable] : [] };
}
