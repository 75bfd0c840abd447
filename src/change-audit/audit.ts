import * as z from 'zod';
import { groupBy } from '../core/order.js';
import { outcomeSchema } from '../core/schema.js';
import { quoteSome } from '../core/text.js';
import { formatOf } from '../integrity/signed-record.js';
import { findingSchema as guardedFindingSchema } from '../verdict/finding.js';
import { contextSchema } from '../verdict/record-context.js';
import { type Claim, changeKindSchema, hasNotes } from './claim.js';
import type { AuditFinding, AuditResult } from './findings.js';
import { resultOf } from './findings.js';
import { fnmatcher } from './fnmatch.js';

const findingSchema = z.strictObject({ code: z.string(), path: z.string().optional(), message: z.string() });
const changeSchema = z.strictObject({ path: z.string(), change: changeKindSchema });

export const auditSchema = z.strictObject({
  format: z.literal(formatOf('audit')),
  context: contextSchema,
  auditedAt: z.string(),
  /** `commit` is what the start equals: the base itself, or the HEAD of a snapshot of a clean tree. */
  start: z.strictObject({ base: z.string(), commit: z.string().nullable() }),
  decision: outcomeSchema,
  exitCode: z.int(),
  findings: z.array(findingSchema),
  changes: z.array(changeSchema),
  verifiers: z.array(z.string()),
  /** The changes to guarded files that a person would have to approve. */
  guarded: z.array(guardedFindingSchema).optional(),
});

export type FileChange = z.infer<typeof changeSchema>;

/** What really changed since the base. */
export interface WorkspaceDiff {
  changes: FileChange[];
  /** Paths whose staged or committed content changed, though the working copy did not. */
  hidden: string[];
  /** Changed hooks and configuration of git. */
  metadata: string[];
  /** The keys that differ, for each of those that is a file of settings. */
  settings: ReadonlyMap<string, string[]>;
  /** Changed links that point out of the repository. */
  escapingLinks: string[];
}

export interface Rules {
  /** Paths that may change undeclared. */
  allowed(path: string): boolean;
  only: readonly string[];
  /** The drop-in gate applies `only` to allowed paths too. */
  onlyCoversAllowed: boolean;
  expectEdits: boolean;
  /** The drop-in gate rejects a claim that lists commands or tests. The tool takes them as a note. */
  acceptsNotes: boolean;
  verifiers: number;
  /** A claimed path as the repository would name it, or undefined if it lies outside. */
  relativePath(claimed: string): string | undefined;
}

/** A repository inside a cache is part of the cache. The workspace's own is never excused. */
const isGuarded = (gitPath: string, allowed: Rules['allowed']) => /^\.git(\/|$)/.test(gitPath) || !allowed(gitPath);

function metadataMessage(path: string, keys: readonly string[] = []): string {
  if (keys.length > 0) return `The git setting ${quoteSome(keys)} changed. Undo that with \`git config\`.`;
  return `${path.includes('/hooks') ? 'A hook' : 'A file of settings'} of git changed. Undo it.`;
}

function scopeFindings(
  claim: Claim,
  { changes, hidden, metadata, settings, escapingLinks }: WorkspaceDiff,
  rules: Rules,
): { findings: AuditFinding[]; declared: Set<string> } {
  const findings: AuditFinding[] = [];
  const report = (code: AuditFinding['code'], path: string, message: string) => findings.push({ code, path, message });
  const byName = groupBy(changes, ({ path }) => path.normalize());
  const declared = new Set<string>();
  // The name as written is tried first, since a real one may end in a space or use another normal form.
  const find = (name: string | undefined) =>
    name === undefined
      ? undefined
      : (byName.get(name.normalize())?.find(({ path }) => path === name) ?? byName.get(name.normalize())?.[0]);
  for (const { path, change } of claim.files_changed) {
    const trimmed = path.trim() === '' ? undefined : rules.relativePath(path.trim());
    const actual = find(rules.relativePath(path)) ?? find(trimmed);
    if (!actual && trimmed === undefined)
      report('claim-outside', path, 'This claim is blank or outside the repository.');
    else if (!actual)
      report(
        'claim-unchanged',
        path,
        change === 'deleted'
          ? 'Claimed as deleted, but it is still there or never was.'
          : `Claimed as ${change}, but it did not change.`,
      );
    else if (declared.has(actual.path)) report('claim-repeated', path, 'Claimed twice.');
    else if (actual.change !== change)
      report('claim-wrong-kind', path, `Claimed as ${change}, but it was ${actual.change}.`);
    if (actual) declared.add(actual.path);
  }
  const inScope = fnmatcher(rules.only);
  for (const { path, change } of changes) {
    const excused = !declared.has(path) && rules.allowed(path);
    if (!declared.has(path) && !excused)
      report('undeclared-change', path, `It was ${change}, and the claim does not say so.`);
    if (rules.only.length > 0 && !inScope(path) && (rules.onlyCoversAllowed || !excused))
      report('outside-scope', path, 'It changed, and is outside the permitted paths.');
  }
  for (const path of hidden.filter((one) => !rules.allowed(one)))
    report('hidden-change', path, 'A staged or committed edit is not in the working copy.');
  for (const path of metadata.filter((one) => isGuarded(one, rules.allowed)))
    report('git-metadata-changed', path, metadataMessage(path, settings.get(path)));
  for (const path of escapingLinks.filter((link) => declared.has(link)))
    report('link-escapes', path, 'This link points out of the repository.');
  return { findings, declared };
}

function refusalOf(claim: Claim, rules: Rules): AuditFinding | undefined {
  if ((claim.status ?? 'completed') !== 'completed' || claim.requires_human === true)
    return { code: 'human-required', message: 'The worker did not complete, or asks for a person.' };
  if (rules.expectEdits && claim.files_changed.length === 0)
    return { code: 'no-edits', message: 'Edits were expected, and none is claimed.' };
  if (!rules.acceptsNotes && hasNotes(claim))
    return {
      code: 'untrusted-commands',
      message: "commands_run and tests_run must be empty: a worker's word is not evidence. Name verifiers instead.",
    };
  if (rules.verifiers === 0)
    return { code: 'verifier-missing', message: 'Acceptance needs a verifier, and none was given.' };
  return undefined;
}

/** The checks before any verifier runs, in the gate's order. The first that fails decides. */
export function judgeClaim(claim: Claim, diff: WorkspaceDiff, rules: Rules): AuditResult & { declared: Set<string> } {
  const { findings, declared } = scopeFindings(claim, diff, rules);
  const refusal = findings.length === 0 && refusalOf(claim, rules);
  return { ...resultOf(refusal ? [refusal] : findings), declared };
}

/** What the verifiers changed. Only an allowed path that was not claimed, and that git does not track, may differ. */
export function mutationFindings(
  { changes, hidden, metadata }: WorkspaceDiff,
  moved: readonly string[],
  isExempt: (path: string) => boolean,
  tracked: ReadonlySet<string>,
): AuditFinding[] {
  const paths = [
    ...changes.map(({ path }) => path).filter((path) => !isExempt(path) || tracked.has(path)),
    ...hidden.filter((path) => !isExempt(path)),
    ...metadata.filter((path) => isGuarded(path, isExempt)),
  ];
  return [
    ...paths.map((path) => ({
      code: 'verifier-mutation' as const,
      path,
      message: tracked.has(path)
        ? 'A verifier changed this tracked file. Run a formatter or generator before the audit, not in it.'
        : 'A verifier changed this. If it is a cache, have it allowed.',
    })),
    ...moved
      .filter((path) => isGuarded(path, isExempt))
      .map((path) => ({
        code: 'verifier-mutation' as const,
        path,
        message: 'A verifier committed, staged or switched branches here.',
      })),
  ];
}
