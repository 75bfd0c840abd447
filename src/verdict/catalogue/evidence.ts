import { plural, quote, quoteSome } from '../../core/text.js';
import { ASK_A_PERSON, entry } from './entry.js';

export const EVIDENCE_FINDINGS = {
  'command-failed': entry<{ name: string; ending: string }>({
    outcome: 'HOLD',
    cause: 'A command ended in a way that the policy does not accept.',
    remedy: 'Fix what failed. If that exit is normal for the tool, a person adds it to okExitCodes.',
    message: ({ name, ending }) => `The command "${name}" ${ending}, which the policy does not accept.`,
  }),
  'command-no-results': entry<{ name: string; ending: string; lacking: string }>({
    outcome: 'HOLD',
    cause: 'A command did not write one of its outputs, or wrote no results for a provider that names it.',
    remedy: 'Fix the command or what it runs. An output left from before is never used.',
    message: ({ name, ending, lacking }) => `The command "${name}" ${ending} and did not write ${lacking}.`,
  }),
  'output-overwritten': entry<{ name: string; paths: string[] }>({
    outcome: 'HOLD',
    cause: "A command's output changed before it could be read.",
    remedy: 'Do not run two commands that write the same file in one call. A person can give each its own output.',
    message: ({ name, paths }) =>
      `What the command "${name}" wrote to ${quoteSome(paths)} was changed before it could be read.`,
  }),
  'evidence-absent': entry<string[]>({
    outcome: 'HOLD',
    cause: 'A file or baseline that the policy names is missing, old or without results.',
    remedy: 'Produce the file, then evaluate.',
    message: (names) =>
      `The policy names ${quoteSome(names)}, which is missing, left from an earlier run, or has no results of the kind that it is named for.`,
  }),
  'baseline-is-candidate': entry<string>({
    outcome: 'HOLD',
    cause: 'One file was compared with itself.',
    remedy: 'Give new results as the evidence, and those from before the change as the baseline.',
    message: (path) => `${quote(path)} is both the candidate and the baseline.`,
  }),
  'partial-run': entry<string[]>({
    outcome: 'HOLD',
    cause: 'A result file shows that its run did not finish.',
    remedy: 'Run it to the end, with per-item results.',
    message: (reasons) => `A run is incomplete. ${reasons.slice(0, 3).join('; ')}.`,
  }),
  'stale-results': entry<{ results: string[]; edited: string }>({
    outcome: 'HOLD',
    cause: 'A result file is older than a change to the source, or is committed and still as the base has it.',
    remedy: 'Run the tests or evals again, then evaluate.',
    message: ({ results, edited }) =>
      `The results in ${quoteSome(results)} are stale: ${quote(edited)} was edited after them.`,
  }),
  'test-missing': entry<number>({
    outcome: 'HOLD',
    approvable: true,
    cause: 'A test of the baseline is gone.',
    remedy: ASK_A_PERSON,
    message: (count) => `The baseline has ${plural(count, 'test')} that the candidate lacks.`,
  }),
  'test-skipped': entry<number>({
    outcome: 'HOLD',
    approvable: true,
    cause: 'A test that the baseline ran is skipped.',
    remedy: ASK_A_PERSON,
    message: (count) => `The candidate skips ${plural(count, 'test')} that the baseline ran.`,
  }),
  'item-missing': entry<number>({
    outcome: 'HOLD',
    approvable: true,
    cause: 'An eval item of the baseline is gone.',
    remedy: ASK_A_PERSON,
    message: (count) => `The baseline has ${plural(count, 'item')} that the candidate lacks.`,
  }),
  'item-dropped': entry<number>({
    outcome: 'HOLD',
    approvable: true,
    cause: 'An earlier attempt at this change had eval items that this one lacks.',
    remedy: 'Run them too. If leaving them out is intended, stop and ask a person to approve it.',
    message: (count) => `An earlier attempt on this base had ${plural(count, 'item')} that this one lacks.`,
  }),
  'grading-changed': entry<number>({
    outcome: 'HOLD',
    approvable: true,
    cause: 'The candidate was graded by another judge, scorer or target than its baseline.',
    remedy:
      'Grade both sides in the same way. If their scores can be compared as they are, stop and ask a person to approve that.',
    message: () => 'The candidate was not graded as the baseline was.',
  }),
  'slices-alike': entry<string[]>({
    outcome: 'HOLD',
    cause: 'A gate judges slices apart whose names differ only in letter case or spacing.',
    remedy:
      'Spell them alike in the results. If they are different slices, a person lists each under the "slices" of a floor.',
    message: (slices) => `The slices ${quoteSome(slices)} differ only in letter case or spacing.`,
  }),
  'metrics-asserted': entry({
    outcome: 'HOLD',
    cause: 'The caller supplied metrics in place of result files.',
    remedy: 'Pass the result files as evidence.',
    message: () => 'The metrics were asserted by the caller, which never promotes.',
  }),
  'provenance-too-weak': entry({
    outcome: 'HOLD',
    cause: 'The policy has `provenance: executed`, and some evidence did not come from a command.',
    remedy: 'Use "run" with a policy command, and leave out "evidence" and "columns".',
    message: () => 'The policy requires results from a command that the server ran, read as the policy says.',
  }),
  'no-evidence-passed': entry({
    outcome: 'HOLD',
    cause: "No gate over evidence passed, and the policy's skip rules did not excuse every floor.",
    remedy: 'Name packs and the result files that they read; inspect_evidence says which packs fit a file.',
    message: () => 'No gate over evidence passed.',
  }),
};
