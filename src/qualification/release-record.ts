import * as z from 'zod';
import { refuse } from '../core/errors.js';
import { deepFreeze, dig, own } from '../core/json.js';
import { firstRepeat } from '../core/order.js';
import { type Outcome, severity, worst } from '../core/outcome.js';
import { digestSchema, outcomeSchema, parseAs } from '../core/schema.js';
import { label } from '../core/text.js';
import { judgeIntegrity } from '../gates/upstream.js';
import { digestOfBytes, sameJson, seal } from '../integrity/digest.js';
import { CACHE_LAYERS } from '../policy/qualification.js';
import { type DigestOptions, hasOwnDigest } from './benchmark.js';
import { gateResultSchema, type QualificationReport, type RunManifest } from './gates.js';
import { AIWG_DECISION_PROFILE, type Profile } from './profile.js';

const CODE = 'release-invalid';
const filled = z.string().regex(/\S/);
const amounts = z.record(z.string(), z.number().min(0));
const layerSchema = z.object({ runId: z.string(), digest: digestSchema, caseIds: z.array(z.string()) });

/** What a release record binds besides the run itself and its integrity. */
export const releaseFactsSchema = z.object({
  environment: filled,
  commands: z.array(filled).min(1),
  pins: z.record(z.string(), digestSchema),
  budgets: amounts,
  actuals: amounts,
  reviewer: z.string().nullable(),
  benchmark: z
    .object({
      planDigest: digestSchema,
      trustedPlanDigest: digestSchema,
      decision: z.string(),
      sampleN: z.int(),
      minimumN: z.int(),
    })
    .nullable(),
  metrics: z.looseObject({ overall: z.looseObject({ sampleN: z.int() }) }).nullable(),
  integritySnapshot: z.object({ digest: digestSchema, artifactCount: z.int() }).nullable(),
  cacheLayers: z.record(z.string(), layerSchema).nullable(),
});

const { shape } = releaseFactsSchema;

/** The library's callers, and records from other tools, may leave these out. */
const givenFactsSchema = releaseFactsSchema.extend({
  benchmark: shape.benchmark.default(null),
  metrics: shape.metrics.default(null),
  integritySnapshot: shape.integritySnapshot.default(null),
  cacheLayers: shape.cacheLayers.default(null),
});

const recordSchema = givenFactsSchema.extend({
  schemaVersion: z.enum(['decision-qualification-release/v1', 'decision-qualification-release/v2']),
  runId: z.string(),
  sourceCommit: z.string(),
  dirty: z.boolean(),
  suites: z.array(
    z.object({ caseId: z.string(), outcome: z.string(), evidenceHash: z.string().nullable(), verified: z.boolean() }),
  ),
  gates: z.array(gateResultSchema),
  integrity: z.unknown(),
  decision: outcomeSchema,
  digest: digestSchema,
});
type Body = Omit<z.infer<typeof recordSchema>, 'decision' | 'digest'>;

/** Why a record cannot promote, integrity aside. */
export function releaseShortfalls({
  budgets,
  actuals,
  benchmark,
  integritySnapshot,
  metrics,
  dirty,
  reviewer,
  suites,
  gates,
}: Body): string[] {
  const names = Object.keys(budgets).sort();
  const waives = (gate: string) => gates.some(({ id, status }) => id === gate && status === 'waived');
  const checks = {
    'each budget needs a measured actual within it':
      (names.length > 0 || waives('G5')) &&
      sameJson(names, Object.keys(actuals).sort()) &&
      names.every((name) => (own(actuals, name) ?? Infinity) <= (own(budgets, name) ?? 0)),
    'the held-out benchmark must pass under the trusted plan':
      (benchmark === null && waives('G3')) ||
      (benchmark?.decision === 'pass' &&
        benchmark.planDigest === benchmark.trustedPlanDigest &&
        benchmark.sampleN >= benchmark.minimumN &&
        benchmark.minimumN > 0),
    'it needs a snapshot of protected artifacts': (integritySnapshot?.artifactCount ?? 0) > 0,
    'it needs held-out metrics': (metrics?.overall.sampleN ?? 0) > 0 || waives('G3'),
    'the tree must be clean': !dirty,
    'it needs a reviewer': Boolean(reviewer?.trim()) || waives('G6'),
    'every case must pass and verify':
      suites.length > 0 && suites.every(({ outcome, verified }) => outcome === 'pass' && verified),
    'all seven gates must pass or be waived': gates.length === 7 && gates.every(({ status }) => status !== 'fail'),
  };
  return Object.entries(checks)
    .filter(([, holds]) => !holds)
    .map(([reason]) => reason);
}

const decisionOf = (body: Body): Outcome =>
  worst([judgeIntegrity(body.integrity).decision, releaseShortfalls(body).length > 0 ? 'HOLD' : 'PROMOTE']);

const layerManifestSchema = z.object({
  schemaVersion: z.literal('decision-qualification-evidence-manifest/v1'),
  runId: z.string(),
  evidence: z.array(z.object({ caseId: z.string(), executable: z.literal(true), outcome: z.literal('pass') })).min(1),
});

const derivedLayers = new WeakSet<object>();

/** Each layer's pin is the digest of the text of an all-passing evidence manifest, from a run of its own. */
export function deriveCacheLayerPins(
  manifests: Record<(typeof CACHE_LAYERS)[number], string>,
): Record<string, z.infer<typeof layerSchema>> {
  const layers = CACHE_LAYERS.map((name) => {
    const { runId, evidence } = parseAs(
      layerManifestSchema,
      attemptJson(manifests[name]),
      CODE,
      `The evidence for ${name}`,
    );
    return [
      name,
      { runId, digest: digestOfBytes(manifests[name]), caseIds: evidence.map(({ caseId }) => caseId) },
    ] as const;
  });
  if (firstRepeat(layers.map(([, { runId }]) => runId)) !== undefined)
    refuse(CODE, 'The three cache layers must come from different runs.');
  const pins = deepFreeze(Object.fromEntries(layers));
  derivedLayers.add(pins);
  return pins;
}

function attemptJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

type Run = { manifest: RunManifest; report: QualificationReport };
type ReleaseInput = z.input<typeof givenFactsSchema> & { integrity: unknown };

/** The library's builder. Cache pins without their evidence hold, and so does a waiver, which only a policy can give. */
export function buildQualificationReleaseRecord(
  run: Run,
  input: ReleaseInput,
  profile: Pick<Profile, 'pins'> = AIWG_DECISION_PROFILE,
) {
  if (input.cacheLayers && !derivedLayers.has(input.cacheLayers))
    refuse(CODE, 'cacheLayers must be what deriveCacheLayerPins returned for the three evidence manifests.');
  const { digest: _, ...record } = releaseRecordOf(run, input, profile);
  const isAsserted =
    (record.cacheLayers === null && CACHE_LAYERS.some((name) => name in record.pins)) ||
    record.gates.some(({ status }) => status === 'waived');
  return seal({ ...record, decision: worst([record.decision, isAsserted ? 'HOLD' : 'PROMOTE']) });
}

/** The record of a run whose facts the server measured. */
export function releaseRecordOf({ manifest, report }: Run, input: ReleaseInput, profile: Pick<Profile, 'pins'>) {
  const facts = parseAs(givenFactsSchema, input, CODE, 'The release');
  const pins = { ...facts.pins };
  for (const [name, { digest }] of Object.entries(facts.cacheLayers ?? {}))
    pins[name] =
      (pins[name] ?? digest) === digest ? digest : refuse(CODE, `The pin ${name} disagrees with its evidence.`);
  const absent = profile.pins.filter((name) => own(pins, name) === undefined);
  if (absent.length > 0) refuse(CODE, `The release lacks the pins ${absent.join(', ')}.`);
  if (firstRepeat(CACHE_LAYERS.flatMap((name) => pins[name] ?? [])) !== undefined)
    refuse(CODE, 'The three cache pins must differ.');
  const { runId, sourceCommit, dirty, evidence } = manifest;
  const suites = evidence.map(({ caseId, outcome, digest, executable }) => ({
    caseId,
    outcome,
    evidenceHash: digest,
    verified: executable,
  }));
  const body: Body = {
    schemaVersion: 'decision-qualification-release/v2',
    runId,
    sourceCommit,
    dirty,
    ...facts,
    pins,
    suites,
    gates: report.gates,
    integrity: input.integrity,
  };
  return seal({ ...body, decision: decisionOf(body) });
}

export const isQualificationRelease = (document: unknown): boolean =>
  String(dig(document, 'schemaVersion')).startsWith('decision-qualification-release/');

export function qualificationReleaseSummary(document: unknown): string {
  const { decision, runId, sourceCommit, dirty, gates, suites, digest } = parseAs(
    recordSchema,
    document,
    CODE,
    'The release record',
  );
  const listed = (['fail', 'waived'] as const).flatMap((wanted) => {
    const ids = gates.filter(({ status }) => status === wanted).map(({ id }) => label(id));
    return ids.length > 0 ? [`${wanted === 'fail' ? 'failed' : wanted} gates ${ids.join(', ')}`] : [];
  });
  const passed = suites.filter(({ outcome, verified }) => outcome === 'pass' && verified).length;
  return `${decision}: ${label(runId)} at ${label(sourceCommit)}${dirty ? ' (dirty)' : ''}; ${passed} of ${suites.length} cases passed; ${listed.join('; ') || 'all gates passed'}; ${digest}`;
}

/** Refuses a record that does not match its digest, or whose decision is better than its content. */
export function checkQualificationRelease(document: unknown, options: DigestOptions = {}) {
  const record = parseAs(recordSchema, document, CODE, 'The release record');
  if (!hasOwnDigest(Object(document), options)) {
    refuse(
      'release-digest-mismatch',
      `The record does not match its digest.${record.schemaVersion.endsWith('/v1') && !options.digestModes?.includes('legacy') ? ' A version 1 record may need allowLegacyDigest.' : ''}`,
    );
  }
  if (severity(record.decision) < severity(decisionOf(record)))
    refuse('report-upgrades-component', "The record's decision is better than its content allows.");
  return {
    decision: record.decision,
    failedGates: record.gates.filter(({ status }) => status === 'fail').map(({ id }) => id),
    summary: qualificationReleaseSummary(document),
  };
}
