import { refuse } from '../../core/errors.js';
import type { Holdout } from '../../gates/holdout.js';
import { sealGateHoldout } from '../../gates/holdout.js';
import { digestOf } from '../../integrity/digest.js';
import type { GateBinding } from '../../packs/binding.js';
import { hasSplit } from '../../packs/binding.js';
import type { Finding } from '../finding.js';
import { finding } from '../finding.js';

/** When a binding was frozen: by the clock, and by the store's count of freezes. */
export interface Frozen {
  at: string;
  ordinal: number;
}

/** When some content was first read, and how many bindings had been frozen by then. */
export interface FirstRead {
  at: string;
  freezesBefore: number;
}

export interface StudyFacts {
  /** Undefined unless the caller named a binding that the store has frozen. */
  freeze: Frozen | undefined;
  /** The first reading of each candidate file. */
  accesses: FirstRead[];
  /** Held-out files that no longer have the digest which the freeze pinned. */
  changedHoldout: string[];
}

/** The store's order decides. The clocks must agree with it, which matters once several machines' stores are merged. */
export const isFrozenBefore = (freeze: Frozen, access: FirstRead): boolean =>
  freeze.ordinal <= access.freezesBefore && freeze.at <= access.at;

const firstReadIn = ({ accesses }: StudyFacts) => accesses.map(({ at }) => at).sort()[0];

const isInOrder = ({ freeze, accesses }: StudyFacts) =>
  freeze !== undefined && accesses.every((access) => isFrozenBefore(freeze, access));

export const isPreregistered = (study: StudyFacts): boolean => isInOrder(study) && study.accesses.length > 0;

/** A binding that declares held-out data is not judged at all on data that was read before it was frozen. */
export function requireHeldOut(binding: GateBinding, study: StudyFacts): void {
  if (!hasSplit(binding) || isInOrder(study)) return;
  refuse(
    'frozen-after-access',
    study.freeze
      ? `The evidence was first read at ${firstReadIn(study)}, and this binding was frozen at ${study.freeze.at}. A held-out binding must be frozen before any tool reads its data.`
      : 'A binding with a held-out split must be frozen with resolve_binding before its data is read. Its own frozenAt proves nothing.',
  );
}

export function holdoutOf(binding: GateBinding, study: StudyFacts, now: string): Holdout {
  const frozenDigest = digestOf(binding);
  const first = firstReadIn(study);
  if (hasSplit(binding)) return sealGateHoldout({ frozenDigest, firstAccessedAt: first ?? now });
  const shown = first !== undefined && isInOrder(study) && Date.parse(binding.spec.frozenAt) < Date.parse(first);
  return sealGateHoldout({ frozenDigest, firstAccessedAt: shown ? first : null });
}

export function studyFindings(study: StudyFacts, mustPreregister: boolean): Finding[] {
  const findings: Finding[] = [];
  if (study.changedHoldout.length > 0) findings.push(finding('holdout-changed', study.changedHoldout));
  if (mustPreregister && !isPreregistered(study)) findings.push(finding('not-preregistered', undefined));
  return findings;
}
