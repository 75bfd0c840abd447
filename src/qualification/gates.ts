import * as z from 'zod';
import { deepFreeze } from '../core/json.js';
import { sortBy, sortedSet } from '../core/order.js';
import { digestSchema, instantSchema } from '../core/schema.js';
import { digestOf } from '../integrity/digest.js';
import { BLOCKING_FINDINGS, modeSchema, runIdSchema, SUITES } from '../policy/qualification.js';
import { scannedClean, withPrivacyFlag } from './privacy.js';
import { AIWG_DECISION_PROFILE, type Profile } from './profile.js';

const strings = z.array(z.string());

export const runManifestSchema = z.object({
  schemaVersion: z.literal('decision-qualification-run/v1'),
  mode: modeSchema,
  runId: runIdSchema,
  generatedAt: instantSchema,
  sourceCommit: z.string().min(1),
  dirty: z.boolean(),
  cases: z.array(z.looseObject({ id: runIdSchema, evidenceIds: strings.optional() })),
  evidence: z.array(
    z.object({
      caseId: z.string(),
      executable: z.boolean(),
      outcome: z.enum(['pass', 'fail', 'skip']),
      artifact: z.string(),
      digest: digestSchema,
      testEvidenceIds: strings.optional(),
    }),
  ),
  evidenceFlags: z.record(z.string(), z.boolean()),
  gateArtifacts: z
    .record(z.string(), z.object({ artifact: z.string(), digest: digestSchema, schemaVersion: z.string() }))
    .optional(),
});
export type RunManifest = z.infer<typeof runManifestSchema>;

export const gateResultSchema = z.object({
  id: z.string(),
  title: z.string(),
  status: z.enum(['pass', 'fail', 'waived']),
  missing: strings,
  failed: strings,
  /** Why the policy waives it. */
  reason: z.string().optional(),
});
export const qualificationReportSchema = z.object({
  schemaVersion: z.literal('decision-qualification-report/v1'),
  runId: z.string(),
  generatedAt: z.string(),
  decision: z.enum(['PROMOTE', 'HOLD']),
  gates: z.array(gateResultSchema),
});
export type QualificationReport = z.infer<typeof qualificationReportSchema>;

export const ARTIFACT_FLAGS = [
  'immutable-splits',
  'calibration-qualified',
  'load-manifest-qualified',
  'review-decision-recorded',
] as const;
export type ArtifactFlag = (typeof ARTIFACT_FLAGS)[number];

/** The held-out predictions do not pass the split plan's benchmark. */
export const HELDOUT_FINDING = 'heldout-not-passed';

/** The plan names no held-out predictions. */
export const HELDOUT_MISSING = 'heldout-samples-missing';

const GATES = [
  {
    id: 'G0',
    title: 'contract and conformance',
    flags: ['case-inventory-complete', 'contract-suite-complete'],
    findings: [],
  },
  {
    id: 'G1',
    title: 'runtime and adapter correctness',
    flags: ['runtime-suite-complete'],
    findings: ['p0-correctness-failed', 'execution-uncertain'],
  },
  {
    id: 'G2',
    title: 'privacy and security',
    flags: ['security-suite-complete', 'privacy-scan-clean'],
    findings: ['privacy-denied', 'canary-leaked'],
  },
  {
    id: 'G3',
    title: 'calibration and held-out quality',
    flags: ['immutable-splits', 'calibration-qualified'],
    findings: ['calibration-data-missing', HELDOUT_FINDING],
  },
  { id: 'G4', title: 'operational resilience', flags: ['fault-suite-complete', 'drift-suite-complete'], findings: [] },
  { id: 'G5', title: 'performance and resource bounds', flags: ['load-manifest-qualified'], findings: [] },
  {
    id: 'G6',
    title: 'release evidence and review',
    flags: ['evidence-hashes-verified', 'review-decision-recorded'],
    findings: BLOCKING_FINDINGS,
  },
];

/** Flags that only the runner and the evaluator can set. */
export const DERIVED_GATE_EVIDENCE: readonly string[] = GATES.flatMap(({ flags }) => flags);

/** The suites of the `aiwg-decision-v1` profile, by the flag that each one sets. */
export const DECISION_GATE_SUITES = deepFreeze(
  Object.fromEntries(
    SUITES.map((name) => {
      const flag = `${name}-suite-complete`;
      const { cases, evidenceIds } = AIWG_DECISION_PROFILE.suites[name];
      const gate = GATES.find(({ flags }) => flags.includes(flag))?.id;
      return [flag, { gate, caseIds: [...cases], evidenceIds: [...evidenceIds] }];
    }),
  ),
);

export function validateCaseInventory(
  cases: readonly { id: string }[],
  { inventory }: Profile = AIWG_DECISION_PROFILE,
): string[] {
  const ids = cases.map(({ id }) => id);
  return sortedSet([
    ...ids.filter((id, at) => ids.indexOf(id) !== at).map((id) => `duplicate:${id}`),
    ...inventory.filter((id) => !ids.includes(id)).map((id) => `missing:${id}`),
    ...ids.filter((id) => !inventory.includes(id)).map((id) => `unexpected:${id}`),
  ]);
}

/** Leaves out artifact digests, so that a reviewer can sign the outcomes before the final run. */
export function qualificationOutcomesDigest({
  runId,
  sourceCommit,
  evidence,
}: Pick<RunManifest, 'runId' | 'sourceCommit' | 'evidence'>): string {
  const outcomes = sortBy(evidence, ({ caseId }) => caseId).map(
    ({ caseId, executable, outcome, testEvidenceIds = [] }) => ({
      caseId,
      executable,
      outcome,
      testEvidenceIds: testEvidenceIds.toSorted(),
    }),
  );
  return digestOf({ runId, sourceCommit, outcomes });
}

/** A report on a manifest's structure. A release must use `evaluateExecutedQualification`, which re-reads the artifacts first. */
export function evaluateQualification(manifest: RunManifest, profile?: Profile): QualificationReport {
  return deriveGates(withPrivacyFlag(manifest, scannedClean(manifest) === true), profile, false);
}

/** Derives G0 to G6 from a manifest whose flags can be trusted. */
export function deriveGates(
  manifest: RunManifest,
  profile: Profile = AIWG_DECISION_PROFILE,
  hashesVerified = false,
): QualificationReport {
  const { cases, evidence, runId, generatedAt } = manifest;
  const recordsOf = (id: string) => evidence.filter(({ caseId }) => caseId === id);
  const passed = (id: string) =>
    recordsOf(id).length === 1 && recordsOf(id).every(({ executable, outcome }) => executable && outcome === 'pass');
  const inventory = validateCaseInventory(cases, profile);
  const flags: Record<string, boolean> = {
    ...manifest.evidenceFlags,
    'case-inventory-complete': inventory.length === 0,
    'evidence-hashes-verified': hashesVerified,
  };
  for (const flag of ARTIFACT_FLAGS) flags[flag] = manifest.gateArtifacts?.[flag] !== undefined;
  for (const name of SUITES) {
    const suite = profile.suites[name];
    const carried = suite.cases.flatMap(recordsOf).flatMap(({ testEvidenceIds }) => testEvidenceIds ?? []);
    // A suite without cases shows nothing.
    flags[`${name}-suite-complete`] =
      suite.cases.length > 0 && suite.cases.every(passed) && suite.evidenceIds.every((id) => carried.includes(id));
  }
  const casesMissing = [
    ...inventory.map((error) => `inventory:${error}`),
    ...cases.filter(({ id }) => !recordsOf(id).some(({ executable }) => executable)).map(({ id }) => `case:${id}`),
  ];
  const casesFailed = evidence.flatMap(({ caseId, executable, outcome }) => [
    ...(executable && outcome !== 'pass' ? [`case:${caseId}:${outcome}`] : []),
    ...(recordsOf(caseId).length > 1 ? [`duplicate-evidence:${caseId}`] : []),
    ...(cases.some(({ id }) => id === caseId) ? [] : [`unknown-evidence:${caseId}`]),
  ]);
  const gates = GATES.map(({ id, title, flags: needed, findings }) => {
    const missing = sortedSet([
      ...(id === 'G0' ? casesMissing : []),
      ...(id === 'G3' && flags[HELDOUT_MISSING] ? ['evidence:heldout-samples'] : []),
      ...needed.filter((flag) => !flags[flag]).map((flag) => `evidence:${flag}`),
    ]);
    const failed = sortedSet([
      ...(id === 'G0' ? casesFailed : []),
      ...findings.filter((finding) => flags[finding]).map((finding) => `finding:${finding}`),
    ]);
    return {
      id,
      title,
      status: missing.length + failed.length === 0 ? ('pass' as const) : ('fail' as const),
      missing,
      failed,
    };
  });
  return {
    schemaVersion: 'decision-qualification-report/v1',
    runId,
    generatedAt,
    decision: gates.every(({ status }) => status === 'pass') ? 'PROMOTE' : 'HOLD',
    gates,
  };
}
