import aiwgDecision from '../../profiles/aiwg-decision-v1.json' with { type: 'json' };
import type { QualificationPlan, SUITES } from '../policy/qualification.js';

/** The cases that a run must have, the suites that they form, and the pins that its release record needs. */
export interface Profile {
  inventory: readonly string[];
  suites: Record<(typeof SUITES)[number], { cases: readonly string[]; evidenceIds: readonly string[] }>;
  evidenceIdPattern?: string;
  pins: readonly string[];
}

export const AIWG_DECISION_PROFILE: Profile = aiwgDecision;

export function profileOf({ profile, cases, pins, cacheLayers }: QualificationPlan): Profile {
  if (profile) return AIWG_DECISION_PROFILE;
  const suite = (name: (typeof SUITES)[number]) => ({
    cases: cases.filter(({ suites }) => suites?.includes(name)).map(({ id }) => id),
    evidenceIds: [],
  });
  const suites = {
    contract: suite('contract'),
    runtime: suite('runtime'),
    security: suite('security'),
    fault: suite('fault'),
    drift: suite('drift'),
  };
  return { inventory: cases.map(({ id }) => id), suites, pins: Object.keys({ ...pins, ...cacheLayers }) };
}
