import { randomBytes, randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { SensitivityInput } from '../../sensitivity/analyze.js';
import { analyze } from '../../sensitivity/analyze.js';
import { QueryBudget } from '../../sensitivity/query-budget.js';
import type { Evaluator, EvaluatorRequest } from '../../sensitivity/reevaluation.js';
import { TIMED_OUT } from '../../sensitivity/reevaluation.js';
import type { SensitivityReport } from '../../sensitivity/report-schema.js';

type Defaulted = 'chargeProbes' | 'digestKey' | 'now' | 'runId';

export interface SensitivityOptions
  extends Omit<SensitivityInput, Defaulted | 'evaluator'>,
    Partial<Pick<SensitivityInput, Defaulted>> {
  /** The signal fires when the plan's deadline has passed. */
  evaluator?: ((request: EvaluatorRequest, remainingMs: number, signal: AbortSignal) => unknown) | undefined;
  /** Used unless `chargeProbes` is given. By default one is shared by the whole process. */
  probeState?: QueryBudget;
}

const PROCESS_BUDGET = new QueryBudget();
/** Digests can be compared between the reports of one process, and guessed by nobody. */
const PROCESS_KEY = randomBytes(32);

function withDeadline(evaluator: NonNullable<SensitivityOptions['evaluator']>): Evaluator {
  return async (request, remainingMs) => {
    const ended = new AbortController();
    const timeout = sleep(remainingMs, undefined, { signal: ended.signal }).then(() => Promise.reject(TIMED_OUT));
    try {
      return await Promise.race([timeout, Promise.resolve().then(() => evaluator(request, remainingMs, ended.signal))]);
    } finally {
      ended.abort();
    }
  };
}

/** Runs a sensitivity plan, with this process's query counters, key and clock unless the host gives its own. */
export async function analyzeDecisionSensitivity(options: SensitivityOptions): Promise<SensitivityReport> {
  const { probeState = PROCESS_BUDGET, digestKey = PROCESS_KEY, now = () => new Date(), runId, evaluator } = options;
  const inMemory: SensitivityInput['chargeProbes'] = async (charge, refusal) =>
    probeState.charge(options.probeIdentity, now(), charge, refusal);
  return analyze({
    ...options,
    digestKey,
    now,
    chargeProbes: options.chargeProbes ?? inMemory,
    // A host that reuses its run's id must still get invocations that no cache has seen.
    runId: runId === undefined ? randomUUID() : `${runId.slice(0, 36)}-${randomUUID()}`,
    evaluator: evaluator && withDeadline(evaluator),
  });
}
