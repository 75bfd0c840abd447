export const OUTCOMES = ['PROMOTE', 'HOLD', 'ROLLBACK'] as const;
export type Outcome = (typeof OUTCOMES)[number];

export const severity = (outcome: Outcome): number => OUTCOMES.indexOf(outcome);

export function worst(outcomes: Iterable<Outcome>): Outcome {
  let result: Outcome = 'PROMOTE';
  for (const outcome of outcomes) if (severity(outcome) > severity(result)) result = outcome;
  return result;
}
