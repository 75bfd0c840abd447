import { join } from 'node:path';
import { matcher } from '../../core/globs.js';
import { sortedSet } from '../../core/order.js';
import { findPaths } from '../../host/find-files.js';
import { TESTS_PROVIDER } from '../../policy/policy.js';
import type { Call } from '../../workspace/call.js';
import type { CommandRun } from '../../workspace/running/commands.js';
import type { PythonSite } from '../../workspace/running/python-site.js';
import { pathMapperOf } from '../../workspace/scan/project-files.js';
import { installedDigest, installFolders } from '../../workspace/trials/dependencies.js';
import type { Materials } from '../../workspace/trials/scratch.js';
import { sidesOf } from '../../workspace/trials/sides.js';
import { BaseRun } from './base-run.js';
import { readTrial } from './read-trial.js';
import type { Subject } from './subject.js';
import { providersOnBase } from './subject.js';
import { Trials } from './trials.js';

/** The trials of one change, or undefined where there is no base or no test command to make them from. */
export async function prepareTrials(subject: Subject, runs: readonly CommandRun[], call: Call) {
  const { workspace, source, changes, evidence } = subject;
  const {
    session: { git },
    base,
    root,
  } = workspace;
  const { run: tests, share = [], testFiles = [] } = evidence.rules.get(TESTS_PROVIDER) ?? {};
  if (!git || !base || !changes || !tests) return undefined;
  const ignored = await git.ignored();
  const materials: Materials = {
    workspace,
    git,
    base,
    source,
    installs: installFolders(workspace, source, ignored),
    shared: findPaths(workspace, share).filter((path) => !source.files.has(path)),
  };
  const isTestFile = matcher(testFiles, workspace);
  const commands = { prepare: evidence.prepare, tests };
  const { trial: own, coverage } = await readTrial(root, runs, commands, pathMapperOf(root, source));
  const trials = new Trials(materials, await sidesOf(materials, changes, ignored, isTestFile), commands, own, call);
  return { trials, coverage, isTestFile };
}

/** The commands whose outputs on the base serve as baselines. */
export const baselineCommands = (subject: Subject): string[] =>
  sortedSet(providersOnBase(subject).flatMap((id) => subject.evidence.rules.get(id)?.run ?? []));

/** The base's trial, from the cache while the same dependencies are installed. */
export function baseRunOf(subject: Subject, trials: Trials, site: PythonSite | undefined): Promise<BaseRun> {
  const { git, installs, workspace } = trials.materials;
  const above = git.prefix
    .split('/')
    .slice(1)
    .map((_, at) => `${'../'.repeat(at + 1)}node_modules`);
  const folders = [...installs, ...above].map((path) => join(workspace.root, path));
  return BaseRun.of(
    trials,
    baselineCommands(subject),
    installedDigest([...folders, ...(site?.installFolders() ?? [])]),
  );
}
