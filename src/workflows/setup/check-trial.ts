import { isCode } from '../../change/code-files.js';
import { matcher } from '../../core/globs.js';
import { label, quoteSome } from '../../core/text.js';
import { isExitTest, loadFailureIn, namesWhere, tallyIn } from '../../evidence/test-run.js';
import { passingOnlyInWorkspace } from '../../experiments/controls.js';
import { proveIsolation, spoiling } from '../../experiments/isolation.js';
import { describeDenied } from '../../experiments/needs.js';
import { withSteadyNames } from '../../experiments/steady-names.js';
import type { Edit, Lab, TrialResult } from '../../experiments/trial.js';
import { patienceFor, RISKY_CONTROL, runOne } from '../../experiments/trial.js';
import { unloadedFolders } from '../../experiments/unloaded.js';
import { unconfinedChoice } from '../../lab/confinement/choice.js';
import type { Materials } from '../../lab/materials.js';
import { ScratchLab } from '../../lab/scratch-lab.js';
import { languageOf } from '../../languages/languages.js';
import type { Grants } from '../../policy/grants.js';
import { evidenceRules, TESTS_PROVIDER } from '../../policy/policy.js';
import { finding } from '../../verdict/finding.js';
import type { Call } from '../../workspace/call.js';
import { readerIn } from '../../workspace/scan/project-files.js';

/** One value for one key of `evidence.tests.grant`. */
export interface ProposedGrant {
  kind: keyof Grants;
  value: string;
}

/** The grants that a trial's failures ask for. A withheld secret is one if they, or the project's code, name it. */
function grantsFor(
  trial: TrialResult,
  lost: readonly string[],
  { workspace, source, grants }: Materials,
  closesNetwork: boolean,
): ProposedGrant[] {
  const shown = trial.needs.flatMap(({ kind, grant }) => (grant ? { kind, value: grant } : []));
  const read = readerIn(workspace.root);
  const texts = [
    ...lost.map((name) => tallyIn(trial, name).failure?.message ?? ''),
    ...(trial.withheld.length > 0 ? source.files.paths.filter(isCode).map(read) : []),
  ];
  const named = trial.withheld.filter((name) => texts.some((text) => text.includes(name)));
  // A test that finds no network often only skips itself.
  const skips = closesNetwork && !grants.network && lost.some((name) => tallyIn(trial, name).skipped > 0);
  if (shown.length > 0) return [...new Map(shown.map((grant) => [grant.value, grant])).values()];
  if (named.length > 0) return named.map((value) => ({ kind: 'variables', value }));
  return skips ? [{ kind: 'network', value: 'true' }] : [];
}

/** The tests that still pass once the test side is spoiled. They lie elsewhere, where a change could bend them unseen. */
async function unguardedTests(
  { source, isTestFile, workspace }: Materials,
  whole: TrialResult,
  lab: Lab,
): Promise<string[]> {
  const code = source.files.paths.filter((path) => isCode(path));
  const read = readerIn(workspace.root);
  const hasInline = code.some(
    (path) => !isTestFile(path) && languageOf(path)?.inlineTests && />>> |#\[test\]|\/\/[/!] ```/.test(read(path)),
  );
  const failing = (path: string): Edit[] =>
    path.endsWith('sh') ? [{ kind: 'write', path, text: 'exit 1\n' }] : [{ kind: 'remove', path }];
  const edits = code.filter(isTestFile).flatMap((path) => (spoiling(path).length > 0 ? spoiling(path) : failing(path)));
  const run =
    edits.length > 0
      ? await runOne(lab, { ...RISKY_CONTROL, name: 'isolation', edits, timeoutMs: patienceFor(whole) })
      : whole;
  const passing = namesWhere(run, ({ passed }, name) => passed > 0 && tallyIn(whole, name).passed > 0);
  // Some runners report a file's tests and then its failure to load.
  if (hasInline || loadFailureIn(run)) return [];
  return passing.length === whole.tests.size ? passing : passing.filter((name) => !isExitTest(name));
}

/** Runs the project as it is in trials, and says what would keep a bent test from being caught. */
export async function checkTrial(materials: Materials, own: TrialResult, ownRunAt: number | undefined, call: Call) {
  const { workspace, source, isTestFile } = materials;
  const scratchLab = await ScratchLab.open(materials, call, { ownRunAt });
  const { level, closesNetwork } = scratchLab.enclosure;
  const lab = withSteadyNames(scratchLab, own, []);
  const trial = await runOne(lab, RISKY_CONTROL);
  const lost = passingOnlyInWorkspace(own, trial);
  const failure = (tallyIn(trial, lost[0] ?? '').failure ?? loadFailureIn(trial))?.message ?? 'It is skipped there.';
  const choice = level === 'none' ? unconfinedChoice(call.session) : 'run';
  const files = source.files.paths.filter((path) => !isTestFile(path));
  const isolated =
    lost.length > 0
      ? undefined
      : await proveIsolation({ tree: 'change', whole: trial, files, risky: choice ?? 'undecided' }, lab);
  const doubt =
    isolated?.kind === 'inconclusive' && isolated.finding.code === 'tests-not-isolated' ? isolated : undefined;
  const readInstead = (doubt?.details?.[doubt.finding.code] ?? []).map(({ name }) => name);
  const isSound = lost.length === 0 && !doubt;
  const unguarded = isSound ? await unguardedTests(materials, trial, lab) : [];
  const isExcluded = matcher(evidenceRules(workspace.policy).get(TESTS_PROVIDER)?.exclude ?? []);
  const probed = { paths: files.filter((path) => !isExcluded(path)), read: readerIn(workspace.root) };
  return {
    confinement: level,
    /** How many tests a trial cannot guard, and what the first of them says. */
    lost: doubt ? trial.tests.size : lost.length,
    failure,
    unloaded: isSound ? await unloadedFolders(probed, lab) : [],
    grants: lost.length > 0 ? grantsFor(trial, lost, materials, closesNetwork) : [],
    problems: [
      lost.length > 0 &&
        [
          `A trial does not pass ${quoteSome(lost)}, as the workspace does: ${label(failure, 300)}`,
          ...describeDenied(trial),
          ...(trial.needs.length > 0 ? [] : [finding('scratch-run-failed', '').remedy]),
        ].join(' '),
      doubt &&
        `The tests still pass in a trial whose source is spoiled${readInstead.length > 0 ? `, since they read ${quoteSome(readInstead)}` : ''}. ${doubt.finding.remedy}`,
      unguarded.length > 0 &&
        `A change could bend ${quoteSome(unguarded)} unseen. Add the files of those tests to evidence.tests.testFiles.`,
      !choice && `This machine cannot confine trials. ${finding('trials-unconfined', undefined).remedy}`,
    ],
  };
}
