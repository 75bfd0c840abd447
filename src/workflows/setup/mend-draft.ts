import { posix } from 'node:path';
import type { Project } from '../../core/files/project.js';
import { totalOf } from '../../evidence/test-run.js';
import type { Command } from '../../policy/policy.js';
import type { Suite } from '../../runners/runner.js';
import type { Call } from '../../workspace/call.js';
import { runCommand } from '../../workspace/running/commands.js';
import { textsOf } from '../../workspace/running/output.js';
import { openWorkspace } from '../../workspace/workspace.js';
import type { Checked } from './check-setup.js';
import { checkSetup, passingInTrial } from './check-setup.js';
import type { Draft } from './starter-policy.js';
import { rulesOf } from './starter-policy.js';

// `init --check` tries a starter policy, and keeps each change to it that makes it do better.

export interface Proved {
  draft: Draft;
  checked: Checked;
}

/** How runners count the tests that passed, in their last lines. */
const PASSED =
  /^\W*(?:Tests:? .*?(\d+) passed|(\d+) (?:tests )?pass(?:ing|ed)?\b|pass +(\d+)|Ran (\d+) tests? in|(\d+) runs,)/gm;

const lineOf = ({ argv }: Command) => argv.join(' ');
const nameIn = (stem: string, { cwd }: Command) =>
  cwd ? `${stem}-${cwd.replace(/[^\w.-]/g, '-')}`.slice(0, 100) : stem;

const isBroken = ({ byCommand }: Checked, name: string): boolean => {
  const run = byCommand.get(name);
  return !run || run.fault !== undefined || totalOf(run, 'passed') === 0;
};

const countIn = ({ byCommand }: Checked, { tests }: Suite, count: 'passed' | 'failed' | 'skipped') =>
  [...byCommand].reduce((sum, [name, run]) => sum + (name in tests ? totalOf(run, count) : 0), 0);

/** What is wrong with one suite, worst first. */
const troubleIn = (checked: Checked, suite: Suite): number[] => [
  Object.keys(suite.tests).filter((name) => isBroken(checked, name)).length,
  countIn(checked, suite, 'failed'),
  checked.tried?.lost ?? 0,
];

const isLess = (a: readonly number[], b: readonly number[]) =>
  (a.map((count, at) => count - (b[at] ?? 0)).find(Boolean) ?? 0) < 0;

/** Other ways to run a suite: with a build and, if it does not pass, with plainer commands and as the project itself does. */
function alternativesTo(suite: Suite, doesNotPass: boolean): Suite[] {
  const { maybe, fallbacks = {}, own, ...rest } = suite;
  const built = (maybe?.builds ?? []).map((build) => ({
    ...suite,
    maybe: {},
    prepare: { [nameIn('build', build)]: build },
  }));
  const plainer =
    Object.keys(fallbacks).length > 0 ? [{ ...suite, fallbacks: {}, tests: { ...suite.tests, ...fallbacks } }] : [];
  const whole = own ? [{ ...rest, prepare: {}, plain: {}, tests: { [nameIn('test', own)]: own } }] : [];
  return doesNotPass ? [...built, ...plainer, ...whole] : built;
}

function leavingOut(suite: Suite, kind: 'tests' | 'plain', names: readonly string[], why: string): Suite {
  const entries = Object.entries(suite[kind] ?? {});
  const gone = entries.filter(([name]) => names.includes(name)).map(([, command]) => `${lineOf(command)}: ${why}`);
  return {
    ...suite,
    [kind]: Object.fromEntries(entries.filter(([name]) => !names.includes(name))),
    leftOut: [...(suite.leftOut ?? []), ...gone],
  };
}

/** Starts with no build that the project's own script lacks, and with the checks that it defines. */
const hopeful = (suite: Suite): Suite => ({
  ...suite,
  ...((suite.maybe?.builds?.length ?? 0) > 0 && { prepare: {} }),
  plain: { ...suite.plain, ...suite.maybe?.checks },
});

export async function mendDraft(project: Project, first: Draft, call: Call): Promise<Proved> {
  const workspace = await openWorkspace(call.session);
  // The policy is not committed yet, so what it is compared with is the commit at hand.
  const under = async (draft: Draft) => ({ ...workspace, base: workspace.head, policy: await rulesOf(project, draft) });
  const tryOut = async (draft: Draft): Promise<Proved> => ({
    draft,
    checked: await checkSetup(await under(draft), call, true),
  });
  let best = await tryOut({ ...first, suites: first.suites.map(hopeful) });
  const withSuite = (at: number, suite: Suite): Draft => ({ ...best.draft, suites: best.draft.suites.with(at, suite) });

  /** A build overwrites files, so it runs in the workspace only once a trial has shown that it helps. */
  async function helps(draft: Draft): Promise<boolean> {
    const { passed = 0 } = best.checked.reply.tests ?? {};
    return (await passingInTrial(await under(draft), call)) > passed - (best.checked.tried?.lost ?? 0);
  }

  async function tryAlternatives(): Promise<void> {
    for (const [at, suite] of best.draft.suites.entries())
      for (const other of alternativesTo(suite, troubleIn(best.checked, suite).slice(0, 2).some(Boolean))) {
        const trouble = troubleIn(best.checked, best.draft.suites[at] ?? suite);
        const addsBuild = other.prepare !== suite.prepare && Object.keys(other.prepare ?? {}).length > 0;
        if (!trouble.some(Boolean) || (addsBuild && !(await helps(withSuite(at, other))))) continue;
        const tried = await tryOut(withSuite(at, other));
        if (isLess(troubleIn(tried.checked, other), trouble)) best = tried;
      }
  }

  await tryAlternatives();
  const { checked } = best;
  const anyWorks = best.draft.suites.some(({ tests }) => Object.keys(tests).some((name) => !isBroken(checked, name)));
  const suites = best.draft.suites.map((suite) => {
    const broken = Object.keys(suite.tests).filter((name) => checked.byCommand.has(name) && isBroken(checked, name));
    return leavingOut(
      leavingOut(suite, 'plain', checked.failedChecks, 'it fails already'),
      'tests',
      broken,
      'no test of it passes here',
    );
  });
  const dropsAny = suites.some(
    ({ leftOut = [] }, at) => leftOut.length > (best.draft.suites[at]?.leftOut?.length ?? 0),
  );
  if (anyWorks && (dropsAny || checked.added.length > 0)) {
    const litter = checked.added.map(
      (path) =>
        path
          .split('/')
          .map((_, at, parts) => parts.slice(0, at + 1).join('/'))
          .find((one) => !project.paths.some((kept) => kept.startsWith(`${one}/`))) ?? path,
    );
    best = await tryOut({ suites, litter: [...new Set(litter)] });
    // Only now have trials run.
    if (best.checked.tried?.lost) await tryAlternatives();
  }

  const { lost = 0, failure = '' } = best.checked.tried ?? {};
  const share = project.ignored
    .map((path) => path.replace(/\/$/, ''))
    .filter((path) => lost > 0 && failure.includes(posix.basename(path)) && !/node_modules|venv/.test(path));
  const sharing = share.length > 0 ? await tryOut({ ...best.draft, share }) : undefined;
  if (sharing && (sharing.checked.tried?.lost ?? lost) < lost) best = sharing;

  for (const [at, suite] of best.draft.suites.entries()) {
    const { own, runners } = suite;
    if (!own || runners.length === 0 || !best.checked.reply.ok) continue;
    const run = await runCommand({ ...workspace, policy: { commands: { own } } }, 'own', call);
    const counts = [...textsOf(run, workspace.root).join('\n').matchAll(PASSED)].map((match) =>
      Number(match.slice(1).find(Boolean)),
    );
    const ours = countIn(best.checked, suite, 'passed') + countIn(best.checked, suite, 'skipped');
    // It runs tests that we do not, so it is run as well.
    if (run.ok && Math.max(0, ...counts) > ours)
      best = await tryOut(withSuite(at, { ...suite, tests: { ...suite.tests, [nameIn('own-test', own)]: own } }));
  }
  const { passed = 0, failed = 0 } = best.checked.reply.tests ?? {};
  return { ...best, draft: { ...best.draft, isRed: passed > 0 && failed > 0 } };
}
