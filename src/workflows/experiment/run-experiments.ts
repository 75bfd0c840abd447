import type { Answers } from '../../experiments/conductor.js';
import { areSteady, conduct } from '../../experiments/conductor.js';
import type { Question } from '../../experiments/experiment.js';
import { probes } from '../../experiments/probes.js';
import type { Lab, TrialResult } from '../../experiments/trial.js';
import { realPath } from '../../host/files.js';
import { unconfinedChoice } from '../../lab/confinement/choice.js';
import { HiddenTests } from '../../lab/hidden-tests.js';
import { materialsOf } from '../../lab/materials.js';
import { ScratchLab } from '../../lab/scratch-lab.js';
import { trialsInShares } from '../../lab/shares.js';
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
  /** The trials of faults, if they may serve another machine. */
  ofFaults?: ReadonlyMap<string, TrialResult> | undefined;
  /** Undefined unless trials could be made. */
  confinement?: ConfinementLevel;
  /** Undefined unless hidden tests were owed. It is 0 if none was run. */
  hiddenAttempt: number | undefined;
  /** Changed files that were edited again while trials were being made from them. */
  disturbed: string[];
}

interface OwnRun extends Pick<Question, 'own' | 'touched'> {
  startedAt: number | undefined;
  /** How many such runs the machine's cores have room for. */
  timesItFits: number;
}

/** A shard runs its share of the probes, and nothing else. */
async function conductShare(question: Question, lab: Lab): Promise<Answers> {
  const isWanted = question.wanted.has('probes-survived') && question.own.fault === undefined;
  return new Map(isWanted ? [['probes', await probes(question, lab)]] : []);
}

/** Runs the experiments that the gates need, after the change's own run. */
export async function runExperiments(
  subject: Subject,
  { startedAt, timesItFits, ...ran }: OwnRun,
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
    own: ran.own,
    atOnce: (isSealed) => rule.parallel ?? (isSealed ? timesItFits : 1),
    shared: trialsInShares(workspace, source),
  });
  const { level } = lab.enclosure;
  const risky = level === 'none' ? (unconfinedChoice(workspace.session) ?? 'undecided') : 'run';
  const change = await questionOf(
    subject,
    materials,
    { touched: ran.touched, risky, hiddenTests: hiddenTests?.outline() },
    lab.atOnce,
    site?.installFolders() ?? [],
  );
  const question = { ...change, own: ran.own };
  const work = () => (question.probing.shard ? conductShare : conduct)(question, lab).finally(() => lab.close());
  const hasOwnNetwork = level === 'bubblewrap' && !materials.grants.network;
  const answers = await (hasOwnNetwork ? work() : aloneInRepository(call, work));
  const isSound = areSteady(answers) && lab.disturbed.size === 0 && !call.signal.aborted;
  if (isSound) lab.cache.save();
  return {
    answers,
    ofFaults: isSound ? lab.cache.ofFaults : undefined,
    confinement: level,
    trials: lab.log,
    hiddenAttempt: hiddenTests?.attempt,
    disturbed: [...lab.disturbed],
  };
}
