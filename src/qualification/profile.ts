import aiwgDecision from '../../profiles/aiwg-decision-v1.json' with { type: 'json' };

export const SUITES = ['contract', 'runtime', 'security', 'fault', 'drift'] as const;
export const BLOCKING_FINDINGS = [
  'p0-correctness-failed',
  'execution-uncertain',
  'privacy-denied',
  'calibration-data-missing',
] as const;
export const CACHE_LAYERS = ['compilePrefixCache', 'receiptReplay', 'resultCache'] as const;

/** The cases that a run must have, the suites that they form, and the pins that its release record needs. */
export interface Profile {
  inventory: readonly string[];
  suites: Record<(typeof SUITES)[number], { cases: readonly string[]; evidenceIds: readonly string[] }>;
  evidenceIdPattern?: string;
  pins: readonly string[];
}

export const AIWG_DECISION_PROFILE: Profile = aiwgDecision;
