import type { Answers } from '../../experiments/conductor.js';
import { conduct } from '../../experiments/conductor.js';
import type { Question } from '../../experiments/experiment.js';
import { realPath } from '../../host/files.js';
import { unconfinedChoice } from '../../lab/confinement/choice.js';
import { HiddenTests } from '../../lab/hidden-tests.js';
import { materialsOf } from '../../lab/materials.js';
import { ScratchLab } from '../../lab/scratch-lab.js';
import type { ConfinementLevel } from '../../policy/grants.js';
import { TESTS_PROVIDER } from '../../policy/policy.js';
import type { ExperimentFacts } from '../../verdict/rules/experiments.js';
import type { Call } from '../../workspace/call.js';
import { aloneInRepository } from '../../workspace/running/jobs.js';
import type { PythonSite } from '../../workspace/running/python-site.js';
import { askedOf, questionOf } from './question.js';
import type { Subject } from './subject.js';

export interface Experimented {
  answers: Answers;
  trials: ExperimentFacts['trials'];
  /** Undefined unless trials could be made. */
  confinement?: ConfinementLevel;
  /** Undefined unless hidden tests were owed. It is 0 if none was run. */
  hiddenAttempt: number | undefined;
  /** Changed files that were edited again while trials were being made from them. */
  disturbed: string[];
}

/** Runs the experiments that the gates need, after the change's own run. */
export async function runExperiments(
  subject: Subject,
  { startedAt, ...ran }: Pick<Question, 'own' | 'touched'> & { startedAt: number | undefined },
  site: PythonSite | undefined,
  call: Call,
): Promise<Experimented> {
  const { workspace, source, changes, evidence } = subject;
  const folder = workspace.session.settings.hiddenTests;
  const rule = { ...evidence.rules.get(TESTS_PROVIDER), prepare: evidence.prepare };
  const materials =
    (folder || askedOf(subject).comparesWithBase) &&
    (await materialsOf(workspace, source, changes, rule, [...ran.own.tests.keys()]));
  if (!materials) {
    const hiddenAttempt = folder && evidence.providers.length > 0 ? 0 : undefined;
    return { answers: new Map(), trials: [], hiddenAttempt, disturbed: [...ran.touched] };
  }
  const hiddenTests = folder ? new HiddenTests(realPath(folder), workspace, source) : undefined;
  const lab = await ScratchLab.open(materials, call, {
    hiddenTests,
    installedElsewhere: site?.installFolders(),
    ownRunAt: startedAt,
  });
  const { level } = lab.enclosure;
  const risky = level === 'none' ? (unconfinedChoice(workspace.session) ?? 'undecided') : 'run';
  const question = await questionOf(
    subject,
    materials,
    { ...ran, risky, hiddenTests: hiddenTests?.outline() },
    site?.installFolders() ?? [],
  );
  const work = () => conduct(question, lab);
  const hasOwnNetwork = level === 'bubblewrap' && !materials.grants.network;
  const answers = await (hasOwnNetwork ? work() : aloneInRepository(call, work));
  return {
    answers,
    confinement: level,
    trials: lab.log,
    hiddenAttempt: hiddenTests?.attempt,
    disturbed: [...lab.disturbed],
  };
}
