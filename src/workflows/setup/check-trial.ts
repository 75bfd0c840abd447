import { isCode } from '../../change/code-files.js';
import { matcher } from '../../core/globs.js';
import { label, quoteSome } from '../../core/text.js';
import { loadFailureIn, tallyIn } from '../../evidence/test-run.js';
import { passingOnlyInWorkspace } from '../../experiments/controls.js';
import { describeDenied } from '../../experiments/needs.js';
import type { TrialResult } from '../../experiments/trial.js';
import { RISKY_CONTROL, runOne } from '../../experiments/trial.js';
import { unloadedFolders } from '../../experiments/unloaded.js';
import { unconfinedChoice } from '../../lab/confinement/choice.js';
import type { Materials } from '../../lab/materials.js';
import { ScratchLab } from '../../lab/scratch-lab.js';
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

/** Runs the project as it is in one trial, as strictly as any runs, and says what passes only in the workspace. */
export async function checkTrial(materials: Materials, own: TrialResult, ownRunAt: number | undefined, call: Call) {
  const lab = await ScratchLab.open(materials, call, { ownRunAt });
  const { level, closesNetwork } = lab.enclosure;
  const trial = await runOne(lab, RISKY_CONTROL);
  const lost = passingOnlyInWorkspace(own, trial);
  const why = (tallyIn(trial, lost[0] ?? '').failure ?? loadFailureIn(trial))?.message ?? 'It is skipped there.';
  const denied = describeDenied(trial);
  const unconfined = finding('trials-unconfined', undefined);
  const { workspace, source, isTestFile } = materials;
  const isExcluded = matcher(evidenceRules(workspace.policy).get(TESTS_PROVIDER)?.exclude ?? []);
  const files = {
    paths: source.files.paths.filter((path) => !isTestFile(path) && !isExcluded(path)),
    read: readerIn(workspace.root),
  };
  return {
    unloaded: lost.length === 0 ? await unloadedFolders(files, lab) : [],
    confinement: level,
    grants: lost.length > 0 ? grantsFor(trial, lost, materials, closesNetwork) : [],
    problems: [
      lost.length > 0 &&
        [
          `A trial does not pass ${quoteSome(lost)}, as the workspace does: ${label(why, 300)}`,
          ...denied,
          ...(trial.needs.length > 0 ? [] : [finding('scratch-run-failed', '').remedy]),
        ].join(' '),
      level === 'none' && !unconfinedChoice(call.session) && `This machine cannot confine trials. ${unconfined.remedy}`,
    ],
  };
}
