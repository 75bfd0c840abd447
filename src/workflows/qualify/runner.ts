import { join } from 'node:path';
import pLimit from 'p-limit';
import * as z from 'zod';
import { parseBytes } from '../../core/documents.js';
import { attempt, GatewrightError, refuse } from '../../core/errors.js';
import { dig } from '../../core/json.js';
import { LIMITS } from '../../core/limits.js';
import { firstRepeat } from '../../core/order.js';
import { parseAs } from '../../core/schema.js';
import { readBounded, realPath, writeAtomically } from '../../host/files.js';
import { digestOfBytes } from '../../integrity/digest.js';
import { BLOCKING_FINDINGS } from '../../policy/qualification.js';
import { type ArtifactLimits, checkGateArtifacts } from '../../qualification/gate-artifacts.js';
import {
  ARTIFACT_FLAGS,
  type ArtifactFlag,
  DERIVED_GATE_EVIDENCE,
  HELDOUT_FINDING,
  type RunManifest,
  runManifestSchema,
} from '../../qualification/gates.js';
import { type Capture, canaryFinder, scanQualificationPrivacy, withPrivacyFlag } from '../../qualification/privacy.js';
import { AIWG_DECISION_PROFILE, type Profile } from '../../qualification/profile.js';
import {
  ARTIFACT_VERSION,
  artifactText,
  evaluateExecutedQualification,
  flagsArtifactOf,
  MAX_ARTIFACT_BYTES,
} from './artifacts.js';

export type Executor = (context: {
  caseId: string;
  runId: string;
  signal: AbortSignal;
}) => { outcome: string; details?: unknown } | Promise<{ outcome: string; details?: unknown }>;
type Check = (context: { runId: string; signal: AbortSignal }) => unknown;

export interface QualificationInput {
  /** Any evidence or flags in it are ignored. */
  manifest: Pick<RunManifest, 'mode' | 'runId' | 'generatedAt' | 'sourceCommit' | 'dirty' | 'cases'>;
  artifactRoot: string;
  executors: Readonly<Record<string, Executor>>;
  evidenceChecks?: Readonly<Record<string, Check>>;
  /** A file for each artifact-backed flag. */
  gateArtifacts?: Partial<Record<ArtifactFlag, string | undefined>>;
  /** Gives the review once the outcomes are known, in place of a file. */
  reviewFor?(manifest: RunManifest): unknown;
  sanitizeDetails?(details: unknown, caseId: string): unknown;
  privacyCanaries?: readonly string[] | undefined;
  /** A function is called after the cases have run. */
  privacyCaptures?: readonly Capture[] | (() => readonly Capture[]);
  /** The sources behind every case, for the evidence manifest. */
  sourceGoldens?: readonly { path: string; digest: string }[];
  profile?: Profile;
  limits?: ArtifactLimits;
  concurrency?: number | undefined;
  timeoutMs?: number | undefined;
  maxArtifactBytes?: number;
}

const boundsSchema = z.object({
  concurrency: z.int().min(1).max(32).default(4),
  timeoutMs: z.int().min(1).max(600_000).default(30_000),
  maxArtifactBytes: z
    .int()
    .min(256)
    .max(MAX_ARTIFACT_BYTES)
    .default(256 * 1024),
});
const FAILED = Symbol('threw or timed out');

/** What a callback threw is dropped here, so that it can reach no artifact. */
async function bounded<T>(
  timeoutMs: number,
  work: (signal: AbortSignal) => T | Promise<T>,
): Promise<T | typeof FAILED> {
  const controller = new AbortController();
  const timer = setTimeout(() => controller.abort(), timeoutMs);
  try {
    return await Promise.race([
      new Promise<typeof FAILED>((resolve) => controller.signal.addEventListener('abort', () => resolve(FAILED))),
      work(controller.signal),
    ]);
  } catch {
    return FAILED;
  } finally {
    clearTimeout(timer);
  }
}

async function runCase(
  caseId: string,
  input: QualificationInput,
  timeoutMs: number,
): Promise<{ outcome: 'pass' | 'fail' | 'skip'; details?: unknown; error?: string }> {
  const {
    manifest: { mode, runId },
    executors,
    sanitizeDetails,
    privacyCanaries = [],
  } = input;
  const executor = Object.hasOwn(executors, caseId) ? executors[caseId] : undefined;
  if (mode === 'live' || !executor)
    return { outcome: 'skip', error: mode === 'live' ? 'live-evidence-unavailable' : 'executor-not-registered' };
  const result = await bounded(timeoutMs, (signal) => executor({ caseId, runId, signal }));
  const outcome = dig(result, 'outcome');
  if (outcome !== 'pass' && outcome !== 'fail') return { outcome: 'fail', error: 'executor-failed' };
  if (!sanitizeDetails || dig(result, 'details') === undefined) return { outcome };
  const text = await bounded(timeoutMs, () => JSON.stringify(sanitizeDetails(dig(result, 'details'), caseId)));
  if (text === FAILED) return { outcome: 'fail', error: 'details-sanitization-failed' };
  if (text === undefined) return { outcome };
  return canaryFinder(privacyCanaries.filter(Boolean))(text)
    ? { outcome: 'fail', error: 'privacy-canary-detected' }
    : { outcome, details: JSON.parse(text) };
}

async function runChecks(
  { manifest: { mode, runId }, evidenceChecks = {} }: QualificationInput,
  timeoutMs: number,
): Promise<Record<string, boolean>> {
  const flags: Record<string, boolean> = {};
  for (const [name, check] of Object.entries(mode === 'live' ? {} : evidenceChecks).filter(
    ([flag]) => !DERIVED_GATE_EVIDENCE.includes(flag),
  )) {
    const result = await bounded(timeoutMs, (signal) => check({ runId, signal }));
    // A blocking check that cannot answer counts as its finding.
    flags[name] = result === true || (result === FAILED && [...BLOCKING_FINDINGS, HELDOUT_FINDING].includes(name));
  }
  return flags;
}

function save(
  root: string,
  artifact: string,
  content: unknown,
  most: number = LIMITS.documentBytes,
): { artifact: string; digest: string } {
  const text = artifactText(content);
  if (Buffer.byteLength(text) > most) refuse('too-large', `The artifact ${artifact} is larger than ${most} bytes.`);
  if (realPath(join(root, artifact)) !== join(root, artifact))
    refuse('path-outside-root', `The artifact ${artifact} would be written through a link.`);
  writeAtomically(join(root, artifact), text, 0o600);
  return { artifact, digest: digestOfBytes(text) };
}

function withGateArtifacts(run: RunManifest, input: QualificationInput, root: string, problems: string[]): RunManifest {
  const leaks = canaryFinder((input.privacyCanaries ?? []).filter(Boolean));
  const documents = ARTIFACT_FLAGS.flatMap((flag) => {
    const path = input.gateArtifacts?.[flag];
    const document =
      path === undefined
        ? undefined
        : attempt(() => parseBytes(readBounded(path, `for ${flag}`, LIMITS.documentBytes), `The file for ${flag}`));
    if (document instanceof GatewrightError) problems.push(document.message);
    else if (leaks(JSON.stringify(document ?? null))) problems.push(`The file for ${flag} holds a canary.`);
    else return [[flag, document] as const];
    return [];
  });
  const pin = (manifest: RunManifest, candidates: Partial<Record<ArtifactFlag, unknown>>): RunManifest => {
    const checked = checkGateArtifacts(candidates, manifest, input.limits);
    problems.push(...checked.problems);
    const pins = Object.entries(checked.accepted).map(([flag, document]) => [
      flag,
      {
        ...save(root, `${run.runId}/gates/${flag}.json`, document),
        schemaVersion: String(dig(document, 'schemaVersion')),
      },
    ]);
    return { ...manifest, gateArtifacts: { ...manifest.gateArtifacts, ...Object.fromEntries(pins) } };
  };
  const pinned = pin(run, Object.fromEntries(documents));
  return pin(pinned, { 'review-decision-recorded': input.reviewFor?.(pinned) });
}

/** The first phase: runs the cases and checks, and writes an artifact for each. `problems` collects why a flag stayed false. */
export async function executeQualificationPlan(
  input: QualificationInput,
  problems: string[] = [],
): Promise<RunManifest> {
  const { concurrency, timeoutMs, maxArtifactBytes } = parseAs(
    boundsSchema,
    input,
    'qualification-invalid',
    'The bounds',
  );
  const blank = { schemaVersion: 'decision-qualification-run/v1', evidence: [], evidenceFlags: {}, gateArtifacts: {} };
  const start = parseAs(runManifestSchema, { ...input.manifest, ...blank }, 'qualification-invalid', 'The manifest');
  const { runId, cases, sourceCommit } = start;
  const pattern = new RegExp((input.profile ?? AIWG_DECISION_PROFILE).evidenceIdPattern ?? '.');
  const bad = cases.find(
    ({ id, evidenceIds = [] }) =>
      id === 'evidence-manifest' ||
      firstRepeat(evidenceIds) !== undefined ||
      !evidenceIds.every((one) => pattern.test(one)),
  );
  if (bad)
    refuse(
      'qualification-invalid',
      `The case ${bad.id} has a reserved name, or an evidence id that is malformed or repeated.`,
    );
  const root = realPath(input.artifactRoot);
  const runBegan = performance.now();
  const evidence = await pLimit(concurrency).map(cases, async ({ id: caseId, evidenceIds = [] }) => {
    const began = performance.now();
    const { outcome, ...rest } = await runCase(caseId, input, timeoutMs);
    const testEvidenceIds = evidenceIds.toSorted();
    const artifact = {
      schemaVersion: ARTIFACT_VERSION,
      runId,
      caseId,
      outcome,
      durationMs: Math.round(performance.now() - began),
      testEvidenceIds,
      ...rest,
    };
    return {
      caseId,
      executable: outcome !== 'skip',
      outcome,
      ...save(root, `${runId}/${caseId}.json`, artifact, maxArtifactBytes),
      testEvidenceIds,
    };
  });
  const flags = await runChecks(input, timeoutMs);
  const { privacyCaptures = [], privacyCanaries = [], sourceGoldens } = input;
  const scan = attempt(() =>
    scanQualificationPrivacy(
      typeof privacyCaptures === 'function' ? privacyCaptures() : privacyCaptures,
      privacyCanaries,
    ),
  );
  if (scan instanceof GatewrightError) problems.push(scan.message);
  else
    problems.push(
      ...scan.missing.map((surface) => `The privacy surface ${surface} was not captured.`),
      ...scan.affected.map((surface) => `A canary appears in ${surface}.`),
    );
  if (sourceGoldens?.length) {
    const entries = evidence.map(({ caseId, testEvidenceIds, executable, outcome, artifact, digest }) => ({
      caseId,
      testEvidenceIds,
      executable,
      outcome,
      artifact: { path: artifact, digest },
      sourceGoldens,
    }));
    save(root, `${runId}/evidence-manifest.json`, {
      schemaVersion: 'decision-qualification-evidence-manifest/v1',
      runId,
      sourceCommit,
      evidence: entries,
    });
  }
  const clean = !(scan instanceof GatewrightError) && scan.clean;
  if (!(scan instanceof GatewrightError) && scan.affected.length > 0) flags['canary-leaked'] = true;
  const run = withPrivacyFlag({ ...start, evidence, evidenceFlags: flags }, clean);
  const backing = flagsArtifactOf(run);
  save(root, backing.path, backing.content);
  const limits = { ...input.limits, elapsedMs: performance.now() - runBegan };
  return withGateArtifacts(run, { ...input, limits }, root, problems);
}

export async function executeAndEvaluateQualification(input: QualificationInput) {
  const problems: string[] = [];
  return { ...evaluateExecutedQualification(await executeQualificationPlan(input, problems), input), problems };
}
