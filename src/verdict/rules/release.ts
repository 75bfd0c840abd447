import { own } from '../../core/json.js';
import type { Outcome } from '../../core/outcome.js';
import { quote } from '../../core/text.js';
import { namespaceOf } from '../../packs/compose.js';
import type { Policy } from '../../policy/policy.js';
import type { Approvals } from '../approvals.js';
import { PART_SHORTFALLS } from '../catalogue/release.js';
import type { Evaluation } from '../evaluation.js';
import { failedGates } from '../evaluation.js';
import type { Finding, Grant } from '../finding.js';
import { finding } from '../finding.js';
import type { Shortfall } from '../standing.js';
import { shortfallIn } from '../standing.js';
import type { CheckoutFacts } from './checkout.js';
import { checkoutFindings } from './checkout.js';
import type { GuardedChanges } from './guarded-paths.js';
import { guardedFindings } from './guarded-paths.js';

interface Verified {
  digest: string;
  decision: Outcome;
  shortfalls: readonly Shortfall[];
}

/** What a package asks of a release. */
export interface PackageTerms {
  featureId: string;
  /** An approval is of this source. */
  sourceState: string;
  /** The gates that require evidence, each with the policy command that it stands for. */
  gates: { gateId: string; command: string; run: string | undefined }[];
  approvals: string[];
  /** The reports that completed its tasks. */
  reports: Evaluation[];
  /** What it has loosened without a person. */
  loosened: Finding[];
}

/** One part of a release, as it was found. */
export type Part =
  | { kind: 'unverified'; name: string; code: string; reason: string }
  | (Verified & { kind: 'evaluation'; evaluation: Evaluation })
  | (Verified & { kind: 'audit'; exitCode: number; fromBase: boolean; verifiers: string[] })
  | (Verified & { kind: 'qualification'; plan: string; causes: string[] })
  | {
      kind: 'execution-package';
      digest: string;
      decision: Outcome;
      stale: boolean;
      pending: string[];
      /** A newer package of the feature for this same source. */
      newer?: string | undefined;
      terms: PackageTerms;
    };

/** An evaluation of the same source in which gates failed. */
export interface Failure {
  report: string;
  gates: string[];
  /** For each failed gate, the approvals that would settle it. One that no approval settles has none. */
  settledBy: Record<string, Grant[]>;
}

/** Stands for the gates of a failure whose entry in the store was damaged. */
export const ANY_GATE = '*';

export interface ReleaseFacts {
  parts: readonly Part[];
  checkout: CheckoutFacts;
  /** The protected paths that the trusted branch has changed since the base. */
  drift: string[];
  dirty: boolean;
  guarded: GuardedChanges;
  failures: readonly Failure[];
  required?: Policy['release'];
}

const isPartCode = (code: string): code is keyof typeof PART_SHORTFALLS => Object.hasOwn(PART_SHORTFALLS, code);

/** The first shortfall of each aspect. Those of an evaluation are left to the rule on floors, until another covers them. */
function shortfallBlockers({ kind, digest, shortfalls }: Verified & { kind: string }, covered: boolean): Finding[] {
  const blockers = shortfallIn(shortfalls, 'source') ? [finding('other-source', { kind, digest })] : [];
  if (kind === 'evaluation' && (blockers.length > 0 || !covered)) return blockers;
  const floors = shortfalls.find(({ aspect, code }) => aspect === 'floors' && isPartCode(code));
  for (const shortfall of [shortfallIn(shortfalls, 'rules'), floors])
    if (shortfall && isPartCode(shortfall.code))
      blockers.push(finding(shortfall.code, { kind, reason: shortfall.message }));
  return blockers;
}

function partBlockers(part: Part, covered: boolean): Finding[] {
  if (part.kind === 'unverified') return [finding('not-verified', { ...part, part: part.name })];
  if (part.kind === 'execution-package') {
    if (part.stale) return [finding('other-source', part)];
    if (part.newer) return [finding('package-superseded', part.newer)];
    return part.pending.length > 0 ? [finding('tasks-pending', part.pending)] : [];
  }
  const { digest, decision } = part;
  const blockers = shortfallBlockers(part, covered);
  if (part.kind === 'audit' && !part.fromBase) blockers.push(finding('audit-not-from-base', undefined));
  if (decision === 'PROMOTE') return blockers;
  if (part.kind === 'audit') return [...blockers, finding('audit-rejected', part.exitCode)];
  if (part.kind === 'qualification')
    return [...blockers, finding('qualification-not-promoted', { decision, causes: part.causes })];
  const { findings } = part.evaluation;
  const causes = [...failedGates(part.evaluation), ...findings.map(({ code }) => code)];
  return [...blockers, finding('evaluation-not-promoted', { digest, decision, causes, remedy: findings[0]?.remedy })];
}

/** A package's required gates need evidence from a part that promotes on this source, and its approvals need a person. */
function termBlockers(parts: readonly Part[], terms: PackageTerms, approvals: Approvals): Finding[] {
  const sound = parts.filter(
    (part) => 'shortfalls' in part && part.decision === 'PROMOTE' && part.shortfalls.length === 0,
  );
  const evaluations = [
    ...terms.reports,
    ...sound.flatMap((part) => (part.kind === 'evaluation' ? [part.evaluation] : [])),
  ];
  const commands = [
    ...evaluations.flatMap(({ runs }) => runs.filter(({ ok }) => ok).map(({ name }) => name)),
    ...sound.flatMap((part) => (part.kind === 'audit' ? part.verifiers : [])),
  ];
  // A caller can write a pack of the project, with gates of any name.
  const judged = evaluations.flatMap(({ report, floors }) => [
    ...report.packs.map(({ id }) => id).filter((id) => namespaceOf(id) !== 'project'),
    ...(floors.floors ?? []).flatMap(({ use, packRef, pack }) => use ?? packRef?.id ?? pack?.metadata.id ?? []),
  ]);
  const grantOf = (code: string, name: string): Grant => ({
    code,
    name,
    version: `${terms.featureId} ${terms.sourceState}`,
  });
  const unproven = terms.gates
    .filter(({ command, run }) => !(run === undefined ? judged.includes(command.trim()) : commands.includes(run)))
    .map((gate) => ({ gate, grant: grantOf('gate-unproven', gate.gateId) }))
    .filter(({ grant }) => !approvals.cover(grant));
  const grants = terms.approvals
    .map((name) => grantOf('approval-required', name))
    .filter((grant) => !approvals.cover(grant));
  return [
    ...unproven.map(({ gate, grant }) => ({
      ...finding('gate-unproven', gate, { grants: [grant] }),
      needsHuman: gate.run === undefined,
    })),
    ...(grants.length > 0
      ? [
          finding(
            'approval-required',
            grants.map(({ name }) => name),
            { grants },
          ),
        ]
      : []),
    ...terms.loosened,
  ];
}

/** Running until a gate passes and showing only the pass is a way to cheat. */
function leftOutBlockers({ parts, failures }: ReleaseFacts, approvals: Approvals): Finding[] {
  const given = parts.filter((part) => part.kind === 'evaluation');
  const judged = new Set(given.flatMap(({ evaluation }) => evaluation.report.gateEvidence.map(({ gateId }) => gateId)));
  const grants = failures.flatMap(({ report, gates, settledBy }) => {
    const same = gates.filter((gate) => gate === ANY_GATE || judged.has(gate));
    const grant = { code: 'failure-left-out', name: report, version: gates.join(', ') };
    if (given.some(({ digest }) => digest === report) || same.length === 0 || approvals.cover(grant)) return [];
    const isSettled = (gate: string) => {
      const needed = own(settledBy, gate) ?? [];
      return needed.length > 0 && needed.every((one) => approvals.cover(one));
    };
    return same.every(isSettled) ? [] : [grant];
  });
  return grants.length > 0
    ? [
        finding(
          'failure-left-out',
          grants.map(({ name }) => name),
          { grants },
        ),
      ]
    : [];
}

/** The parts that the policy requires of a release, and that are not among these. */
export function missingParts(
  parts: readonly { kind: string; plan?: string | undefined }[],
  required: Policy['release'],
): Finding[] {
  const lacks = (kind: string, plan?: string) => !parts.some((part) => part.kind === kind && part.plan === plan);
  return (required?.requires ?? []).flatMap((one) => {
    if (one === 'package')
      return lacks('execution-package')
        ? finding('part-missing', { what: 'a package', tool: 'build_execution_package' })
        : [];
    if (one === 'audit')
      return lacks('audit') ? finding('part-missing', { what: 'an audit', tool: 'audit_change' }) : [];
    const what = `the qualification ${quote(one.qualification)}`;
    return lacks('qualification', one.qualification)
      ? finding('part-missing', { what, tool: 'run_qualification' })
      : [];
  });
}

/** All that stands in the way of a release. */
export function releaseBlockers(facts: ReleaseFacts, approvals: Approvals): Finding[] {
  const current = facts.parts
    .filter((part) => part.kind === 'evaluation')
    .filter(({ shortfalls }) => !shortfallIn(shortfalls, 'source'));
  const covered = current.some(({ shortfalls }) => shortfalls.length === 0);
  return [
    ...checkoutFindings(facts.checkout),
    ...facts.parts.flatMap((part) => partBlockers(part, covered)),
    ...facts.parts.flatMap((part) =>
      part.kind === 'execution-package' && !part.stale ? termBlockers(facts.parts, part.terms, approvals) : [],
    ),
    ...(covered ? [] : [finding('floors-not-covered', current[0]?.shortfalls[0]?.message ?? '')]),
    ...missingParts(facts.parts, facts.required),
    ...(facts.dirty ? [finding('dirty-tree', 'release')] : []),
    ...(facts.drift.length > 0 ? [finding('base-outdated', facts.drift)] : []),
    ...guardedFindings({ before: facts.guarded }, approvals),
    ...leftOutBlockers(facts, approvals),
  ];
}

/** What the parts of a stored release add to its own standing. One evaluation that meets the floors is enough. */
export function partShortfalls(
  decision: Outcome,
  parts: readonly { kind: string; plan?: string | undefined; shortfalls: readonly Shortfall[] }[],
  required?: Policy['release'],
): Shortfall[] {
  const outdated = parts
    .filter(({ kind }) => kind === 'evaluation')
    .flatMap(({ shortfalls }) => shortfalls.filter(({ aspect }) => aspect === 'rules'));
  if (decision !== 'PROMOTE') return outdated;
  const unmetBy = (kind: string) =>
    parts.filter((part) => part.kind === kind).map(({ shortfalls }) => shortfallIn(shortfalls, 'floors'));
  const evaluations = unmetBy('evaluation');
  const none: Shortfall = { aspect: 'floors', code: 'floors-not-met', message: 'It holds no evaluation.' };
  const lacking = missingParts(parts, required).map(({ message }) => ({ ...none, message }));
  const uncovered = evaluations.includes(undefined) ? [] : [evaluations[0] ?? none];
  return [
    ...unmetBy('qualification').filter((shortfall) => shortfall !== undefined),
    ...uncovered,
    ...lacking,
    ...outdated,
  ];
}
