import type { Outcome } from '../../core/outcome.js';
import { label, plural, quote, quoteSome } from '../../core/text.js';
import { ASK_A_PERSON, entry } from './entry.js';

export interface Unpromoted {
  decision: Exclude<Outcome, 'PROMOTE'>;
  causes: string[];
}

const short = (digest: string) => digest.slice(0, 19);

/** A part's shortfall blocks a release under the shortfall's own code. */
const outdated = (cause: string, remedy = "Make it again under today's policy.") =>
  entry<{ kind: string; reason: string }>({
    outcome: 'HOLD',
    cause,
    remedy,
    message: ({ kind, reason }) => `The ${kind} does not count. ${reason}`,
  });

export const PART_SHORTFALLS = {
  'policy-differs': outdated("A part was made under other rules, or against another baseline or plan, than today's."),
  'base-untrusted': outdated('A part measured its changes from a commit that is not the trusted base.'),
  'pin-mismatch': outdated('An evaluation used another pack than the one of that id which the policy trusts.'),
  'artifact-altered': outdated(
    'An artifact of the qualification has changed since its run.',
    'Run the qualification again.',
  ),
  'evidence-expired': outdated("The qualification's calibration has expired.", 'Run the qualification again.'),
};

export const RELEASE_FINDINGS = {
  'not-verified': entry<{ part: string; code: string; reason: string }>({
    outcome: 'HOLD',
    cause: 'A part is not genuine, or its signer is not trusted.',
    remedy: 'Make it again here, or have its key trusted.',
    message: ({ part, code, reason }) => `The ${part} does not verify (${code}). ${reason}`,
  }),
  'other-source': entry<{ kind: string; digest: string }>({
    outcome: 'HOLD',
    cause: 'A part is for another state of the source.',
    remedy: 'Make it again on this commit.',
    message: ({ kind, digest }) =>
      kind === 'execution-package'
        ? 'The package is for another state of the workspace.'
        : `The ${kind} ${short(digest)} is for another source state.`,
    remedyFor: ({ kind }) => (kind === 'execution-package' ? 'Build it again with "from".' : undefined),
  }),
  ...PART_SHORTFALLS,
  'part-missing': entry<{ what: string; tool: string }>({
    outcome: 'HOLD',
    cause: "The policy's `release.requires` names a part that this source lacks.",
    remedy: 'Make that part on this commit, and call again.',
    message: ({ what }) => `The policy requires ${what}, and this source has none.`,
    remedyFor: ({ tool }) => `Call ${tool} on this commit, and then call again.`,
  }),
  'history-unjudged': entry<string>({
    outcome: 'HOLD',
    cause: 'What was merged since the last release has no verdict, and could not be compared with it.',
    remedy: 'Mend that, and call again.',
    message: (why) => `What was merged since the last release is not shown to keep its tests. ${label(why, 600)}`,
  }),
  'since-after-tag': entry<string>({
    outcome: 'HOLD',
    approvable: true,
    cause: '`since` leaves out commits that came after the last version tag.',
    remedy: 'Leave "since" out, or ask a person to approve it.',
    message: (tag) => `The release is judged from a later commit than ${quote(tag)}.`,
  }),
  'merged-while-held': entry<{ digest: string; gates: string[] }>({
    outcome: 'HOLD',
    approvable: true,
    cause: 'A change was merged since the last release, though its verdict failed a gate.',
    remedy: 'Ask a person to check that it has been mended since, or to approve it as it is.',
    message: ({ digest, gates }) => `A change was merged though its verdict ${digest} failed ${quoteSome(gates)}.`,
  }),
  'package-left-behind': entry<{ featureId: string; digest: string; pending: string[] }>({
    outcome: 'HOLD',
    approvable: true,
    cause: 'A package of an earlier commit has pending tasks, or terms that no release has met.',
    remedy:
      'Carry it forward with build_execution_package and "from", or ask a person to approve a release without it.',
    message: ({ featureId, digest, pending }) =>
      `The package ${digest} of ${quote(featureId)} is for an earlier commit, and has ${pending.length > 0 ? `pending tasks: ${quoteSome(pending)}` : 'terms that no release has met'}.`,
  }),
  'floors-not-covered': entry<string>({
    outcome: 'HOLD',
    cause: "No evaluation of this source meets all of today's floors.",
    remedy: 'Call evaluate_gates, and pass its report.',
    message: (reason) => `No evaluation of this source covers every floor. ${reason}`.trim(),
  }),
  'evaluation-not-promoted': entry<Unpromoted & { digest: string; remedy: string | undefined }>({
    outcome: ({ decision }) => decision,
    cause: 'An evaluation is not a PROMOTE.',
    remedy: 'Fix what failed or supply the missing evidence, then evaluate again.',
    message: ({ digest, decision, causes }) =>
      `The evaluation ${short(digest)} is ${decision}${causes.length > 0 ? ` on ${quoteSome(causes)}` : ''}.`,
    remedyFor: ({ remedy }) => remedy,
  }),
  'failure-left-out': entry<string[]>({
    outcome: 'HOLD',
    approvable: true,
    cause: 'The same gates failed on this source in an evaluation that the release does not hold.',
    remedy: 'Fix the cause, or ask a person to approve leaving them out.',
    message: (reports) =>
      `The same gates failed on this source in ${plural(reports.length, 'other evaluation')}: ${reports.slice(0, 3).join(', ')}.`,
  }),
  'audit-not-from-base': entry({
    outcome: 'HOLD',
    cause: 'The audit covers only part of the change.',
    remedy:
      'Audit from the base or an ancestor of it, such as the last tag, or from a snapshot taken there with a clean tree.',
    message: () => 'The audit does not start from the base, so it covers only part of the change.',
  }),
  'audit-rejected': entry<number>({
    outcome: 'HOLD',
    cause: 'The audit did not accept the claim.',
    remedy: 'Resolve its findings and audit again.',
    message: (exitCode) => `The audit was rejected with exit code ${exitCode}.`,
  }),
  'tasks-pending': entry<string[]>({
    outcome: 'HOLD',
    cause: 'The package has unfinished tasks.',
    remedy: 'Finish them, and build it again.',
    message: (tasks) => `The package has ${plural(tasks.length, 'pending task')}: ${quoteSome(tasks)}.`,
  }),
  'package-superseded': entry<string>({
    outcome: 'HOLD',
    cause: 'A newer package of the feature, for this same source, has more tasks pending or other terms.',
    remedy: 'Release the newest package.',
    message: (newer) => `The package has been superseded by ${newer}.`,
  }),
  'gate-unproven': entry<{ gateId: string; command: string; run: string | undefined }>({
    outcome: 'HOLD',
    approvable: true,
    cause: 'A gate of the package requires evidence, and no part of the release has it.',
    remedy: 'The policy has no such command. Ask a person to add it, or to run it and approve the release.',
    message: ({ gateId, command }) => `The package's gate ${quote(gateId)} (${quote(command)}) has no evidence.`,
    remedyFor: ({ run }) =>
      run && `Call evaluate_gates with ${JSON.stringify({ run: [run] })}, and pass that report too.`,
  }),
  'approval-required': entry<string[]>({
    outcome: 'HOLD',
    approvable: true,
    cause: 'The package requires an approval that nobody has given for this source.',
    remedy: 'Ask a person to approve the release.',
    message: (names) => `The package requires the approval of ${quoteSome(names)}.`,
  }),
  'terms-loosened': entry<string[]>({
    outcome: 'HOLD',
    approvable: true,
    cause:
      "A package drops or rewords a requirement or a term of an earlier one, raises a budget or changes a task's tests.",
    remedy: ASK_A_PERSON,
    message: (terms) => `The package asks less than before: ${label(terms.join('; '), 800)}.`,
  }),
  'qualification-not-promoted': entry<Unpromoted>({
    outcome: ({ decision }) => decision,
    cause: 'The qualification is not a PROMOTE.',
    remedy: 'Supply what those gates lack, and run it again.',
    message: ({ decision, causes }) => `The qualification is ${decision} on ${causes.join(', ')}.`,
  }),
  'release-record-incomplete': entry<string[]>({
    outcome: 'HOLD',
    cause: "The qualification's release record lacks a pin, a budget or a benchmark.",
    remedy: 'Complete the plan in the policy, and qualify again.',
    message: (reasons) => `The release record cannot promote: ${reasons.join('; ')}.`,
  }),
};
