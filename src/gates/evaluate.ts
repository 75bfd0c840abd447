import { attempt, GatewrightError, refuse } from '../core/errors.js';
import { checkShape, deepFreeze, dig, own } from '../core/json.js';
import { severity, worst } from '../core/outcome.js';
import { instantSchema, parseAs } from '../core/schema.js';
import { quote } from '../core/text.js';
import { digestOf, isSealed, sameJson, seal } from '../integrity/digest.js';
import type { GateBinding } from '../packs/binding.js';
import { API_VERSION } from '../packs/pack.js';
import { Registry } from '../packs/registry.js';
import { type FloorsInput, type ResolvedBinding, resolveGateBinding } from '../packs/resolve.js';
import { type Holdout, requireFrozenFirst } from './holdout.js';
import { type Judging, judgeGate } from './judge.js';
import type { Section } from './metrics.js';
import { type Metrics, metricsSchema } from './metrics.js';
import { type GateReport, type GateRow, gateReportSchema } from './report.js';
import { upgradedReport } from './upgrade.js';
import { judgeIntegrity, requireSealedUpstream, type Upstream } from './upstream.js';

/** The library's caller is trusted with all of these. The server derives them itself. */
export interface EvaluationInput {
  binding: unknown;
  registry: Registry;
  trustedBindingDigest: string;
  holdout: unknown;
  metrics: unknown;
  upstream: unknown;
  now: string;
  floors: FloorsInput;
  attestation?: 'offline-cli';
}

export function requirePinnedSections({ spec }: GateBinding, metrics: Metrics): void {
  for (const pin of spec.metricProviders) {
    const section =
      own(metrics.providers, pin.id) ??
      refuse('metrics-invalid', `The metrics have no section for the pinned provider ${pin.id}.`);
    const field = (['version', 'sourceDigest', 'codeDigest', 'recordsDigest'] as const).find(
      (key) => pin[key] !== undefined && pin[key] !== section[key],
    );
    if (field)
      refuse(
        'pin-mismatch',
        `The binding pins ${pin.id} with ${field} ${pin[field]}, but its metrics have ${section[field]}.`,
      );
  }
  const unpinned = Object.keys(metrics.providers).find((id) => !spec.metricProviders.some((pin) => pin.id === id));
  if (unpinned) refuse('metrics-invalid', `The binding does not pin the metrics section ${quote(unpinned)}.`);
}

export function assembleReport(
  { binding, floors }: ResolvedBinding,
  { metrics, now, integrity }: Judging,
  parts: { rows: GateRow[]; holdout: Holdout; upstream: Upstream | undefined; attestation?: 'offline-cli' | undefined },
): GateReport {
  const { id, version } = binding.metadata;
  const ceilings = {
    packOutcome: worst(parts.rows.map((row) => row.outcome)),
    upstreamCeiling: integrity?.decision ?? 'HOLD',
    bindingCeiling: binding.spec.ceiling ?? 'PROMOTE',
  };
  const body: Omit<GateReport, 'digest'> = {
    apiVersion: API_VERSION,
    kind: 'GateReport',
    metadata: { id, version, description: `GateReport for ${id}` },
    binding: { id, version, digest: parts.holdout.frozenDigest },
    packs: binding.spec.packs,
    metricProviders: binding.spec.metricProviders,
    metricsDigest: digestOf(metrics),
    floors: floors ? { mode: 'applied', digest: floors.digest } : { mode: 'opt-out' },
    holdout: parts.holdout,
    gateEvidence: parts.rows,
    references: binding.spec.references.map(({ name, kind }) => ({
      name,
      kind,
      observed: own(metrics.references, name) !== undefined,
    })),
    upstream:
      parts.upstream && integrity
        ? {
            decision: integrity.decision,
            reasons: integrity.problems.map((problem) => `upstream:${problem}`),
            digest: parts.upstream.digest,
          }
        : null,
    ceilings,
    decision: worst(Object.values(ceilings)),
    evaluatedAt: now,
    ...(parts.attestation && { attestation: parts.attestation }),
  };
  return seal(body);
}

const ranSections = new WeakSet<object>();

/** Marks a section as the very output of a bundle provider's pinned code. */
export function vouchForSection(section: Section): Section {
  ranSections.add(deepFreeze(section));
  return section;
}

/** Anyone can copy a provider's digests onto numbers of their own. */
function requireRanProviders({ spec }: GateBinding, { registry, metrics }: EvaluationInput): void {
  const { providers } = Registry.catalogOf(registry);
  for (const { id, codeDigest = providers.get(id)?.codeDigest } of spec.metricProviders)
    if (codeDigest && !ranSections.has(Object(dig(metrics, 'providers', id))))
      refuse(
        'metrics-invalid',
        `Only the output of ${id} itself is accepted. Pass the section that its run returned: see loadGateProvider.`,
      );
}

/** Pure and deterministic: every pin is checked before any gate sees a metric. */
export function evaluateGates(input: EvaluationInput): GateReport {
  const now = parseAs(instantSchema, input.now, 'clock-invalid', 'now');
  const resolved = resolveGateBinding(input);
  const { binding, gates, parameters } = resolved;
  if (digestOf(binding) !== input.trustedBindingDigest)
    refuse('binding-untrusted', 'The binding does not have the trusted digest.');
  const holdout = requireFrozenFirst(input.holdout, binding, input.trustedBindingDigest, now);
  const upstream = input.upstream == null ? undefined : requireSealedUpstream(input.upstream);
  if (!upstream && gates.some(({ gate }) => gate.kind === 'upstream-ceiling')) {
    refuse('upstream-missing', 'The binding has an upstream-ceiling gate, so it needs an upstream record.');
  }
  checkShape(input.metrics, 'The metrics');
  const metrics = parseAs(metricsSchema, input.metrics, 'metrics-invalid', 'The metrics');
  requirePinnedSections(binding, metrics);
  requireRanProviders(binding, input);
  const integrity = upstream && judgeIntegrity(upstream.metadata);
  const judging: Judging = {
    metrics,
    parameters,
    slices: binding.spec.slices,
    now,
    integrity,
    attempts: {},
    estimates: new Map(),
  };
  const rows = gates.flatMap((gate) => judgeGate(gate, judging)).map(({ row }) => row);
  return assembleReport(resolved, judging, { rows, holdout, upstream, attestation: input.attestation });
}

/** Faults that show in a report without its inputs. */
export function reportProblems(report: GateReport): string[] {
  const components = worst([...Object.values(report.ceilings), ...report.gateEvidence.map((row) => row.outcome)]);
  return [
    ...(isSealed(report) ? [] : ['report-digest-mismatch']),
    ...(severity(report.decision) < severity(components) ? ['report-upgrades-component'] : []),
  ];
}

/** Evaluates again from the same trusted inputs, at the report's own time, and requires the same bytes. */
export function validateGateReport(
  document: unknown,
  input: Omit<EvaluationInput, 'now' | 'attestation'>,
): { valid: boolean; reasons: string[] } {
  const parsed = gateReportSchema.safeParse(document);
  if (!parsed.success)
    return { valid: false, reasons: parsed.error.issues.map((issue) => `report-schema:${issue.path.join('.')}`) };
  const report = parsed.data;
  const reasons = reportProblems(report);
  if (report.binding.digest !== digestOf(input.binding)) reasons.push('report-binding-mismatch');
  if (report.binding.digest !== input.trustedBindingDigest) reasons.push('report-binding-untrusted');
  const again = attempt(() => evaluateGates({ ...input, now: report.evaluatedAt, attestation: report.attestation }));
  if (again instanceof GatewrightError)
    return { valid: false, reasons: [...reasons, `report-reevaluation:${again.code}`] };
  const parts = { holdout: 'holdout', metricsDigest: 'metrics', upstream: 'upstream', decision: 'decision' } as const;
  for (const key of ['holdout', 'metricsDigest', 'upstream', 'decision'] as const) {
    if (!sameJson(report[key], again[key])) reasons.push(`report-${parts[key]}-mismatch`);
  }
  for (const pin of again.packs)
    if (!report.packs.some((other) => sameJson(pin, other))) reasons.push(`report-pack-mismatch:${pin.id}`);
  if (!sameJson(upgradedReport(report, again), again)) reasons.push('report-reevaluation-mismatch');
  return { valid: reasons.length === 0, reasons };
}
