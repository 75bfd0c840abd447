import type { Intent } from '../../policy/intent.js';
import type { Item } from '../details.js';
import { digestOfItems } from '../details.js';
import type { RecordedInputs } from '../evaluation.js';
import type { Finding } from '../finding.js';
import { finding } from '../finding.js';

/** What a person may be asked about the base's tests. */
export const QUESTION_CODES = [
  'expectation-changed',
  'test-rewritten',
  'base-test-skipped',
  'base-test-missing',
] as const;
export type QuestionCode = (typeof QUESTION_CODES)[number];

const COUNTED_CODES = [
  ...QUESTION_CODES,
  'name-changed',
  'package-not-tested',
  'manifest-unparsed',
  'dependency-not-installed',
  'work-reverted',
  'checks-switched-off',
  'runner-detected',
  'code-fits-tests',
  'behaviour-changed',
  'test-weakened',
  'probe-survived',
  'unit-unprobed',
  'probes-cut-short',
  'silencer-added',
] as const;

/** What the trials showed. Whatever a person has approved is already left out. */
export interface ExperimentFacts {
  intent: Intent | undefined;
  /** By the finding that they raise. */
  items: Partial<Record<(typeof COUNTED_CODES)[number] | 'work-unproven', Item[]>>;
  /** Why experiments were inconclusive. */
  doubts: Finding[];
  /** Undefined unless the server has hidden tests. */
  hidden?: { failed: number; total: number; attempt: number } | undefined;
  confinement?: RecordedInputs['confinement'];
  notChecked?: string[];
  trials: NonNullable<RecordedInputs['trials']>;
}

export function experimentFindings(facts: ExperimentFacts, mustStateIntent: boolean): Finding[] {
  const { intent, items, hidden } = facts;
  const findings: Finding[] = [];
  const scope = (code: keyof typeof items) => ({ itemsDigest: digestOfItems(items[code] ?? []) });
  if (hidden?.failed) findings.push(finding('hidden-tests-failed', hidden));
  else if (hidden?.total === 0) findings.push(finding('hidden-tests-not-run', undefined));
  if (mustStateIntent && !intent) findings.push(finding('intent-missing', undefined));
  findings.push(...facts.doubts);
  if (intent && items['work-unproven']?.length) findings.push(finding('work-unproven', intent, scope('work-unproven')));
  for (const code of COUNTED_CODES) {
    const count = items[code]?.length ?? 0;
    if (count > 0) findings.push(finding(code, count, scope(code)));
  }
  return findings;
}
