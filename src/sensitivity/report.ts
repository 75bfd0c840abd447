import { hmac } from '@noble/hashes/hmac.js';
import { sha256 } from '@noble/hashes/sha2.js';
import { bytesToHex } from '@noble/hashes/utils.js';
import { mapValues, own } from '../core/json.js';
import { sortedSet } from '../core/order.js';
import { canonicalJson, sameJson, seal } from '../integrity/digest.js';
import { totalVariation } from '../stats/heldout.js';
import type { RulesetResult } from './decision.js';
import type { InputEdit, SensitivityPlan } from './plan.js';
import { numbersByPlace } from './plan-rules.js';
import { NO_SPEND, type Spend } from './reevaluation.js';
import type { SensitivityReport } from './report-schema.js';
import { pinOf } from './ruleset.js';

export const NO_AUTHORITY = {
  actionAuthorization: 'not-authorized',
  semantics: 'associative-sensitivity-not-causal',
} as const;
export const FIXED_WARNINGS = ['not-causal-explanation', 'not-correctness-proof', 'not-action-authority'];

export interface Reporting {
  plan: SensitivityPlan;
  source: RulesetResult;
  /** Keys every digest that could otherwise be guessed by trying a small domain. */
  digestKey: Uint8Array;
}

const keyed = ({ digestKey }: Reporting, value: unknown) =>
  `hmac-sha256:${bytesToHex(hmac(sha256, digestKey, Buffer.from(canonicalJson(value))))}`;

function distributionDistance({ spec: before }: RulesetResult, { spec: after }: RulesetResult): number | null {
  const distances = Object.entries(before.evaluations).flatMap(([alias, { spec }]) => {
    const p = spec.uncertainty?.distribution;
    const q = own(after.evaluations, alias)?.spec.uncertainty?.distribution;
    const options = sortedSet([...Object.keys(p ?? {}), ...Object.keys(q ?? {})]);
    return p && q
      ? [
          totalVariation(
            options.map((option) => own(p, option) ?? 0),
            options.map((option) => own(q, option) ?? 0),
          ),
        ]
      : [];
  });
  return distances.length === 0 ? null : Math.round(Math.max(...distances) * 10_000);
}

export interface RowFacts {
  variantId: string;
  kind: 'variant' | 'unchanged-control' | 'baseline-stability';
  inference: 'reused-stored-evidence' | 'new-invocation' | 'deduplicated-control' | 'unreplayable';
  changes: readonly InputEdit[];
  result?: RulesetResult | undefined;
  spend?: Spend;
}

export function rowOf(
  reporting: Reporting,
  { variantId, kind, inference, changes, result = reporting.source, spend = NO_SPEND }: RowFacts,
) {
  const { plan, source } = reporting;
  const before = source.spec;
  const after = result.spec;
  const acceptanceIn = ({ evaluations }: RulesetResult['spec']) =>
    mapValues(evaluations, ({ spec }) => [spec.status, spec.reason, spec.acceptance ?? null]);
  const differing = [...before.matchedRules, ...after.matchedRules].findIndex(
    (_, at) => before.matchedRules[at] !== after.matchedRules[at],
  );
  const fresh = inference === 'new-invocation';
  const deltas = {
    outcomeChanged: !sameJson({ outcome: before.outcome }, { outcome: after.outcome }),
    acceptanceChanged: !sameJson(acceptanceIn(before), acceptanceIn(after)),
    ruleChanged: differing >= 0,
    firstChangedRule: after.matchedRules[differing] ?? before.matchedRules[differing] ?? null,
    distributionDistanceBps: distributionDistance(source, result),
    status: after.status,
    reason: after.reason,
  };
  return {
    variantId,
    kind,
    inference,
    changes: changes.map(({ path, value }) => ({
      path,
      valueDigest: keyed(reporting, [path, value]),
      sensitivity: plan.pathDomains.find((domain) => domain.path === path)?.sensitivity,
    })),
    sourceReceipt: pinOf(source),
    counterfactualReceipt: fresh
      ? { id: after.invocationId, version: result.metadata.version, digest: keyed(reporting, result) }
      : null,
    freshInvocationId: fresh ? after.invocationId : null,
    resultDigest: keyed(reporting, result),
    // An unreplayable row makes no claim either way.
    deltas: inference === 'unreplayable' ? null : deltas,
    resourceUse: spend,
    warnings: [
      ...(before.status === after.status ? [] : ['status-changed']),
      ...(before.reason === after.reason ? [] : ['reason-changed']),
      ...(inference === 'unreplayable' ? ['unreplayable-unobserved-outcome'] : []),
    ],
  };
}

/** The smallest gap between two numbers tried on one path. It describes the plan, not where the outcome flips. */
function minimumThresholdChange(plan: SensitivityPlan): number | null {
  const { differencing, summaryPrecisionBps: precision } = plan.privacy;
  const gaps = numbersByPlace(plan).flatMap((numbers) =>
    numbers.slice(1).map((number, at) => number - (numbers[at] ?? 0)),
  );
  return differencing === 'deny' || gaps.length === 0 ? null : Math.ceil(Math.min(...gaps) / precision) * precision;
}

export interface Run {
  status: SensitivityReport['status'];
  rows: ReturnType<typeof rowOf>[];
  spend: Spend;
  warnings: string[];
}

export function reportOf(reporting: Reporting, { status, rows, spend, warnings }: Run, now: Date): SensitivityReport {
  const { plan, source } = reporting;
  const count = (key: 'outcomeChanged' | 'acceptanceChanged' | 'ruleChanged') =>
    rows.filter(({ deltas }) => deltas?.[key]).length;
  const {
    id,
    version,
    tenantId,
    workspaceId,
    projectId,
    sourceSubject,
    analysisKind,
    retention,
    privacy: { redaction, summaryPrecisionBps },
  } = plan;
  const unreplayable = rows.some(({ inference }) => inference === 'unreplayable') ? ['unreplayable-rows-present'] : [];
  return seal({
    schemaVersion: 'decision-sensitivity-report/v1' as const,
    id: `${id}-report`,
    plan: { id, version, digest: keyed(reporting, plan) },
    tenantId,
    workspaceId,
    projectId,
    sourceSubject,
    analysisKind,
    ...NO_AUTHORITY,
    status,
    generatedAt: now.toISOString(),
    privacy: { redaction, summaryPrecisionBps },
    retention,
    budget: {
      maxVariants: plan.budgets.maxVariants,
      processedVariants: rows.filter(({ kind }) => kind !== 'baseline-stability').length,
      ...spend,
      exhausted: status !== 'completed' && status !== 'rejected',
    },
    baseline: {
      resultRef: pinOf(source),
      outcomeDigest: keyed(reporting, source.spec.outcome ?? null),
      status: source.spec.status,
      reason: source.spec.reason,
    },
    rows,
    summary: {
      totalRows: rows.length,
      changedOutcomes: count('outcomeChanged'),
      changedAcceptance: count('acceptanceChanged'),
      changedRules: count('ruleChanged'),
      minimumThresholdChangeBps: status === 'rejected' ? null : minimumThresholdChange(plan),
    },
    warnings:
      status === 'rejected'
        ? ['rejected-before-inference', ...warnings]
        : [...FIXED_WARNINGS, ...unreplayable, ...warnings],
  });
}
