import { quoteSome } from '../../core/text.js';
import { changedTestFiles, changesSource, packagesOutside } from '../../experiments/sides.js';
import { totalOf } from '../../experiments/test-run.js';
import { realPath } from '../../host/files.js';
import { commandNamed, TESTS_PROVIDER } from '../../policy/policy.js';
import type { Item } from '../../verdict/details.js';
import type { Call } from '../../workspace/call.js';
import type { CommandRun } from '../../workspace/running/commands.js';
import type { PythonSite } from '../../workspace/running/python-site.js';
import { baseFiles, compareWithBase, markOldFailures } from './compare-with-base.js';
import { runHiddenTests } from './hidden-tests.js';
import { baselineCommands, baseRunOf, prepareTrials } from './prepare-trials.js';
import { proveWork } from './prove.js';
import type { Trial } from './read-trial.js';
import type { Observed, Subject } from './subject.js';
import { nothingObserved, providersOnBase, unapproved, wants } from './subject.js';
import type { Trials } from './trials.js';

const BASE_METRICS = ['base-tests-lost', 'tests-newly-failed'];
const PROOF_METRICS = ['work-unproven', 'probes-survived', 'silencers-added'];

type Prepared = NonNullable<Awaited<ReturnType<typeof prepareTrials>>>;

/** Whether the change's own run leaves nothing for the agent to mend first. */
function isClear(subject: Subject, own: Trial, oldFailures: number): boolean {
  const excused = wants(subject, 'tests-failed') ? 0 : oldFailures;
  return own.fault === undefined && totalOf(own, 'failed') <= excused;
}

/** With no change at all, the change's own run is the base's. */
function observeUnchanged(subject: Subject, { own }: Trials, observed: Observed) {
  const base = { trial: own, flaky: new Set<string>() };
  observed.excusedFailures = markOldFailures(subject, own, base, observed);
  observed.metrics['base-tests-lost'] = { n: Math.max(1, own.tests.size), events: 0 };
  observed.base = own;
  return base;
}

async function observeBase(
  subject: Subject,
  { trials, isTestFile }: Prepared,
  site: PythonSite | undefined,
  observed: Observed,
) {
  const { materials, own, sides } = trials;
  const keep = baselineCommands(subject);
  const isUnchanged = !changesSource(sides) && changedTestFiles(sides).length === 0;
  if (isUnchanged && keep.length === 0) return observeUnchanged(subject, trials, observed);

  const base = await baseRunOf(subject, trials, site);
  const files = await baseFiles(materials, isTestFile);
  const oldFailures = markOldFailures(subject, own, base, observed);
  observed.base = base.trial;
  // Plain failures need no more trials, and neither does a green run that only has to show no new failure.
  const restsOnBase =
    oldFailures > 0
      ? isClear(subject, own, oldFailures)
      : isClear(subject, own, 0) && (keep.length > 0 || wants(subject, 'base-tests-lost'));
  observed.facts.notIsolated = restsOnBase && !(await base.isIsolated(files.source));
  if (observed.facts.notIsolated) return base;

  observed.excusedFailures = oldFailures;
  if (restsOnBase && wants(subject, 'base-tests-lost')) await compareWithBase(subject, trials, base, files, observed);
  if (base.flaky.size > 0)
    observed.warnings.push(`Flaky, and left out of the comparison with the base: ${quoteSome([...base.flaky])}.`);
  return base;
}

function untestedPackages(subject: Subject, { sides, commands }: Trials): Item[] {
  const folders = commands.tests.map((name) => commandNamed(subject.workspace.policy, name).cwd);
  const version = subject.source.digest;
  return unapproved(
    subject,
    'package-not-tested',
    packagesOutside(sides, folders).map((name) => ({ name, version })),
  );
}

/** Runs the trials that the gates need, after the change's own run. */
export async function runExperiments(
  subject: Subject,
  runs: readonly CommandRun[],
  site: PythonSite | undefined,
  call: Call,
): Promise<{ observed: Observed; disturbed: string[] }> {
  const { workspace, evidence, intent } = subject;
  const { hiddenTests } = workspace.session.settings;
  const observed = nothingObserved(intent);
  const proves = intent !== undefined && wants(subject, ...PROOF_METRICS);
  const hasSides = evidence.rules.get(TESTS_PROVIDER)?.testFiles !== undefined;
  const usesBase = hasSides && (proves || wants(subject, ...BASE_METRICS) || providersOnBase(subject).length > 0);
  const prepared = usesBase || hiddenTests ? await prepareTrials(subject, runs, call) : undefined;
  if (hiddenTests && !prepared && evidence.providers.length > 0)
    observed.facts.hidden = { failed: 0, total: 0, attempt: 0 };
  if (!prepared) return { observed, disturbed: [] };

  const { trials, coverage } = prepared;
  const { own } = trials;
  // A command that never started, or never ended, would do the same on the base.
  const hasEnded = Object.values(own.exits).every((code) => code !== null);
  const base = usesBase && hasEnded ? await observeBase(subject, prepared, site, observed) : undefined;
  const clear = isClear(subject, own, observed.excusedFailures ?? 0);
  const isSound = !observed.facts.notIsolated && !observed.facts.onlyInWorkspace;
  if (base) observed.facts.items['package-not-tested'] = untestedPackages(subject, trials);
  // Asking for a test would not help while the new ones cannot run.
  const isWaiting = Boolean(observed.facts.items['package-not-tested']?.length);
  if (base && proves && clear && isSound && !isWaiting) await proveWork(subject, trials, base, coverage, observed);
  if (hiddenTests)
    observed.facts.hidden = clear
      ? await runHiddenTests(subject, trials, realPath(hiddenTests))
      : { failed: 0, total: 0, attempt: 0 };
  observed.facts.trials = trials.log;
  return { observed, disturbed: [...trials.disturbed] };
}
