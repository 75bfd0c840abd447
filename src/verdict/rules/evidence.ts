import { sortedSet } from '../../core/order.js';
import { quoteSome } from '../../core/text.js';
import { digestOf } from '../../integrity/digest.js';
import type { Policy } from '../../policy/policy.js';
import { digestOfItems, type Item } from '../details.js';
import type { EvidenceFile, Provenance } from '../evaluation.js';
import { isWeaker, PLAIN_ROWS } from '../evaluation.js';
import type { Finding } from '../finding.js';
import { finding } from '../finding.js';

const LOSS_CODES = ['test-missing', 'test-skipped', 'item-missing'] as const;
export type LossCode = (typeof LOSS_CODES)[number];

/** The tests and items that the candidate has lost against the baseline, less those that a person has approved. */
export type Losses = Partial<Record<LossCode, string[]>>;

export const isLossCode = (code: string): boolean => LOSS_CODES.some((known) => known === code);

const EVAL_QUESTIONS = ['item-dropped', 'grading-changed'] as const;

/** A result file that the server found rather than made. */
export interface ResultAge {
  path: string;
  /** It is as HEAD has it, and its times say nothing, since they are those of a checkout. */
  committed: boolean;
  changedSinceBase: boolean;
  /** A source file that changed after it was written. */
  editedAfter: string | undefined;
}

export interface EvidenceFacts {
  files: EvidenceFile[];
  /** What the policy names, but did not yield. */
  absent: string[];
  /** Baselines that the policy also names as candidates. */
  named: string[];
  /** Why runs behind the files are incomplete. */
  partial: string[];
  ages: ResultAge[];
  /** By provider. */
  losses: Record<string, Losses>;
  /** What a person must accept of an eval, less what one has. */
  questions?: Partial<Record<(typeof EVAL_QUESTIONS)[number], Item[]>>;
  /** The caller supplied metrics. */
  asserted: boolean;
  /** The caller chose how rows are read. */
  mapped: boolean;
}

export function provenanceOf({ files, asserted, mapped }: EvidenceFacts): Provenance {
  if (asserted) return 'asserted';
  const candidates = files.filter(({ role }) => role === 'candidate');
  const executed = !mapped && candidates.length > 0 && candidates.every(({ origin }) => origin === 'command');
  return executed ? 'executed' : 'file';
}

export function provenanceFindings(facts: EvidenceFacts, required: Policy['provenance']): Finding[] {
  if (facts.asserted) return [finding('metrics-asserted', undefined)];
  const weak = facts.files.some(({ role }) => role === 'candidate') && isWeaker(provenanceOf(facts), required);
  return weak ? [finding('provenance-too-weak', undefined)] : [];
}

/** Names the baseline that a provider compared with, so that accepting a loss against it accepts none against another. */
export const baselineVersion = (files: readonly EvidenceFile[], provider: string): string =>
  digestOf(
    sortedSet(
      files.filter((file) => file.role === 'baseline' && file.provider === provider).map(({ digest }) => digest),
    ),
  );

export function lossFindings({ losses, files }: EvidenceFacts): Finding[] {
  return Object.entries(losses).flatMap(([provider, lost]) =>
    LOSS_CODES.flatMap((code) => {
      const names = lost[code] ?? [];
      return names.length > 0
        ? [
            finding(code, names.length, {
              itemsDigest: digestOf(names),
              itemsVersion: baselineVersion(files, provider),
            }),
          ]
        : [];
    }),
  );
}

export const questionFindings = ({ questions = {} }: EvidenceFacts): Finding[] =>
  EVAL_QUESTIONS.flatMap((code) => {
    const items = questions[code] ?? [];
    return items.length > 0 ? finding(code, items.length, { itemsDigest: digestOfItems(items) }) : [];
  });

/** A pinned file is its own candidate only once a run or an edit has renewed it, or where the policy says so. */
function comparedWithItself({ files, named }: EvidenceFacts): EvidenceFile | undefined {
  const isSame = (baseline: EvidenceFile, { role, path, origin, digest }: EvidenceFile) =>
    role === 'candidate' &&
    path === baseline.path &&
    (baseline.origin === 'workspace' ||
      (origin === 'workspace' && digest === baseline.digest && !named.includes(path)));
  return files.find(
    (file) => file.role === 'baseline' && file.origin !== 'base-run' && files.some((other) => isSame(file, other)),
  );
}

export function fileFindings(facts: EvidenceFacts): Finding[] {
  const findings: Finding[] = [];
  if (facts.absent.length > 0) findings.push(finding('evidence-absent', facts.absent));
  const itself = comparedWithItself(facts);
  if (itself) findings.push(finding('baseline-is-candidate', itself.path));
  if (facts.partial.length > 0) findings.push(finding('partial-run', facts.partial));
  const stale = facts.ages.filter(({ committed, editedAfter }) => !committed && editedAfter);
  const edited = stale[0]?.editedAfter;
  if (edited) findings.push(finding('stale-results', { results: stale.map(({ path }) => path), edited }));
  return findings;
}

/** What a reader should know of the evidence, though it decides nothing. `providers` are those that gates read. */
export function evidenceWarnings({ files, ages }: EvidenceFacts, providers: readonly string[]): string[] {
  const warnings: string[] = [];
  const warn = (about: readonly { path: string }[], words: (paths: string) => string) => {
    if (about.length > 0) warnings.push(words(quoteSome(about.map(({ path }) => path))));
  };
  warn(
    files.filter(({ provider, format }) => format !== PLAIN_ROWS && !providers.includes(provider)),
    (paths) =>
      `No gate reads ${paths}, so the decision says nothing of it. inspect_evidence names the packs that would.`,
  );
  warn(
    files.filter(({ role, origin }) => role === 'baseline' && origin === 'workspace'),
    (paths) => `The baseline ${paths} comes from the workspace, not from the trusted commit.`,
  );
  warn(
    ages.filter(({ committed, editedAfter, changedSinceBase }) => committed && (editedAfter || !changedSinceBase)),
    (paths) => `${paths} is committed, and its age cannot be checked against your edits. Prefer a fresh result file.`,
  );
  return warnings;
}
