import { sameJson } from '../../integrity/digest.js';
import type { Floor } from '../../packs/floors.js';
import { excuseOf } from '../../policy/excuses.js';
import type { Intent } from '../../policy/intent.js';
import { strongestOf } from '../../policy/intent.js';
import type { Evaluation } from '../evaluation.js';
import type { Finding } from '../finding.js';

/**
 * What an evaluation from a job that ran workspace code leaves out of what a clean checkout shows: an edit that needs
 * a person, or a floor that it skipped without an excuse.
 */
export function omissionIn(
  evaluation: Pick<Evaluation, 'findings' | 'notApplicable' | 'intent'>,
  shown: { findings: readonly Finding[]; excusable: readonly Floor[]; intent: Intent | undefined },
): string | undefined {
  const omitted = shown.findings.find(
    ({ code, outcome }) => !evaluation.findings.some((one) => one.code === code && one.outcome === outcome),
  );
  if (omitted) return omitted.message;
  if (strongestOf([evaluation.intent, shown.intent]) !== evaluation.intent)
    return `The commits state the intent ${shown.intent}.`;
  const excuses = shown.excusable.map(excuseOf);
  const excused = evaluation.notApplicable.every((skipped) => excuses.some((excuse) => sameJson(excuse, skipped)));
  return excused ? undefined : 'A floor that it skipped applies.';
}
