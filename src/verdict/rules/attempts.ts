import { sortedSet } from '../../core/order.js';
import { attemptKey } from '../../gates/judge.js';
import type { Metrics } from '../../gates/metrics.js';
import { seriesOf } from '../../gates/metrics.js';
import { digestOf } from '../../integrity/digest.js';
import type { BoundGate } from '../../packs/gate-numbers.js';
import type { StatisticalGate } from '../../packs/pack.js';
import { isStatistical, looksForHarm } from '../../packs/pack.js';
import type { ResolvedBinding } from '../../packs/resolve.js';
import type { Policy } from '../../policy/policy.js';
import { evidenceRules } from '../../policy/policy.js';
import { HIGHEST_LEVEL, spentLevel } from '../../stats/interval.js';
import type { Approvals } from '../approvals.js';
import type { EvidenceFile, RecordedInputs } from '../evaluation.js';
import { PLAIN_ROWS } from '../evaluation.js';
import type { Finding, Grant } from '../finding.js';
import { finding } from '../finding.js';

/** Floors are also judged as written, so one that a binding restates with a wider scope keeps its own count. */
function countedGates({ gates, floors }: ResolvedBinding): BoundGate[] {
  const keys = gates.flatMap(({ gate }) => (isStatistical(gate) ? [attemptKey(gate)] : []));
  const written = (floors?.floors ?? []).flatMap((floor) => floor.gates);
  return [...gates, ...written.filter(({ gate }) => isStatistical(gate) && !keys.includes(attemptKey(gate)))];
}

/** The counts that a run is charged to. A command that the policy gives to other providers is no try at a gate. */
export function attemptKeysOf(resolved: ResolvedBinding, policy: Policy, commands: readonly string[]): string[] {
  const rules = evidenceRules(policy);
  const mayFeed = (provider: string) =>
    commands.some(
      (name) => rules.get(provider)?.run?.includes(name) || ![...rules.values()].some(({ run }) => run?.includes(name)),
    );
  return [
    ...new Set(
      countedGates(resolved).flatMap(({ gate }) =>
        isStatistical(gate) && mayFeed(gate.metric.provider) ? [attemptKey(gate)] : [],
      ),
    ),
  ];
}

/** One try at a statistical gate. */
export interface Try {
  gateId: string;
  key: string;
  /** The gate's own level, before any is spent. */
  levelBps: number;
  /** A digest of the candidate's files. The same evidence is the same attempt. */
  evidence: string;
}

export interface CountedTry extends Try {
  attempt: number;
  /** Where the policy says nothing of retries: which result this is for the same source and size of sample. */
  rerun?: number | undefined;
  /** Its sample may grow without a new attempt, so it is judged by a bound that allows for that. */
  sequential?: true | undefined;
}

/** The statistical gates that got data from files. */
export function triesIn(
  resolved: ResolvedBinding,
  metrics: Metrics,
  files: readonly EvidenceFile[],
): (Try & Pick<StatisticalGate, 'metric'>)[] {
  return countedGates(resolved).flatMap(({ gate, levelBps }) => {
    if (!isStatistical(gate) || looksForHarm(gate) || !seriesOf(metrics, gate.metric)?.pooled) return [];
    const read = files.filter(
      ({ role, provider, format }) =>
        role === 'candidate' && (provider === gate.metric.provider || format === PLAIN_ROWS),
    );
    if (read.length === 0) return [];
    return {
      gateId: gate.id,
      metric: gate.metric,
      key: attemptKey(gate),
      levelBps,
      evidence: digestOf(sortedSet(read.map(({ digest }) => digest))),
    };
  });
}

export function recordedAttempts(tries: readonly CountedTry[], spending: boolean): RecordedInputs['attempts'] {
  return tries.map(({ gateId, key, attempt, levelBps, sequential, rerun = 1 }) => ({
    ...(sequential && { sequential }),
    gateId,
    key,
    attempt,
    ...(rerun > 1 && { rerun }),
    levelBps:
      spending || rerun > 1 ? Math.min(HIGHEST_LEVEL, spentLevel(levelBps, spending ? attempt : rerun)) : levelBps,
  }));
}

/** Under `spend-alpha`, an attempt with no error rate left is for a person to judge. */
export function attemptFindings(tries: readonly CountedTry[], approvals: Approvals): Finding[] {
  const grants = new Map<string, Grant>();
  for (const { key, levelBps, attempt, evidence } of tries) {
    const grant = { code: 'attempts-exhausted', name: key, version: evidence };
    if (spentLevel(levelBps, attempt) > HIGHEST_LEVEL && !approvals.cover(grant)) grants.set(key, grant);
  }
  if (grants.size === 0) return [];
  return [
    finding('attempts-exhausted', Math.max(...tries.map(({ attempt }) => attempt)), { grants: [...grants.values()] }),
  ];
}
