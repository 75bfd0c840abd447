import { join, posix } from 'node:path';
import { refuse } from '../../core/errors.js';
import { appendText, makeFolder, realPath, statOf } from '../../host/files.js';
import { Git } from '../../host/git/git.js';
import type { TrustedKey } from '../../integrity/trust-root.js';
import { newestOf } from '../../packs/shipped.js';
import { outputsOf, POLICY_FILE } from '../../policy/policy.js';
import { litterOf, suitesOf } from '../../runners/proposing/suites.js';
import type { Suite } from '../../runners/runner.js';
import { findRoot } from '../../workspace/repository/find-root.js';
import { projectFiles } from '../../workspace/scan/project-files.js';
import type { AgentOptions } from './add-agent.js';
import { addAgent } from './add-agent.js';
import type { CiOptions } from './ci/add-ci.js';
import { addCi, ciReadiness, hasApprovers, NO_APPROVERS } from './ci/add-ci.js';
import { BUILD_FILES } from './ci/needs.js';
import type { OpenProject } from './edits.js';
import { Edits } from './edits.js';
import type { Draft } from './starter-policy.js';
import { FURTHER_FLOORS, starterPolicy } from './starter-policy.js';

/** A line of .gitignore without its anchors, so that `/reports/` and `reports` compare equal. */
const unanchored = (line: string) => line.trim().replace(/^(\*\*)?\/|\/\**$/g, '');

/** Adds the lines that .gitignore lacks, and gives them. */
function ignoreMore(project: OpenProject, wanted: readonly string[]): string[] {
  const text = project.read('.gitignore');
  const known = text.split('\n').map(unanchored);
  const isCovered = (line: string) =>
    known.includes(unanchored(line)) ||
    unanchored(line)
      .split('/')
      .some((name) => known.includes(name));
  const lines = [...new Set(wanted)].filter((line) => !isCovered(line));
  const file = join(project.root, '.gitignore');
  if (lines.length === 0 || statOf(file)?.isFile() === false) return [];
  const ending = text.includes('\r\n') ? '\r\n' : '\n';
  appendText(file, [...(text === '' || text.endsWith('\n') ? [] : ['']), ...lines, ''].join(ending));
  return lines;
}

/** Makes the folders that reports go to, and keeps the reports out of git's sight. */
function makeRoomFor(project: OpenProject, suites: readonly Suite[]): string[] {
  const outputs = suites
    .flatMap(({ tests }) => Object.values(tests).flatMap(outputsOf))
    .filter((path) => !path.includes('*'));
  for (const folder of outputs.map(posix.dirname).filter((one) => !project.has(one)))
    makeFolder(join(project.root, folder));
  // Whether to commit a lock file is the project's own choice.
  const litter = suites
    .flatMap((suite) => litterOf(project, suite))
    .filter((line) => !line.endsWith('.lock') && !project.paths.some((path) => `/${path}`.includes(`/${line}`)));
  return ignoreMore(project, [...outputs.map((path) => `/${path}`), ...litter]);
}

/** Without `--root`, the project is the repository around the current folder. */
export async function openProject(folder: string | undefined): Promise<OpenProject> {
  const start = realPath(folder ?? '.');
  if (!statOf(start)?.isDirectory()) refuse('root-invalid', '--root is not a folder.');
  const here = await Git.open(start);
  const root = folder === undefined && here?.prefix ? await findRoot(here, { root: start }) : start;
  const git = root === start ? here : await Git.open(root);
  const committed = await git?.tree(git.refs.head);
  return {
    ...(await projectFiles(root, git)),
    root,
    has: (path) => statOf(join(root, path)) !== undefined,
    ignored: (await git?.ignored()) ?? [],
    isCommitted: (path) => committed?.has(path) === true,
  };
}

export interface InitOptions extends AgentOptions, CiOptions {
  /** Asks the person for a key with which they can approve in CI. */
  reviewer?: (() => Promise<TrustedKey | undefined>) | undefined;
}

const MOST_SHARDS = 32;

/** Many projects ignore archives, and the build for CI is one. */
async function unignoreBuild(project: OpenProject, { ci }: CiOptions): Promise<string[]> {
  const ignored = ci ? await (await Git.open(project.root))?.ignored() : undefined;
  return ci && ignored?.includes(BUILD_FILES[ci]) ? ignoreMore(project, [`!/${BUILD_FILES[ci]}`]) : [];
}

export const checkCi = async (project: OpenProject) => ciReadiness(project, await suitesOf(project));

/** Writes a starter policy, and the files for an agent and for CI. `mend` tries the policy first, unless one is there to keep. */
export async function initProject(project: OpenProject, options: InitOptions, mend?: (draft: Draft) => Promise<Draft>) {
  const { ci, sign, action, shards, reviewer } = options;
  if (shards !== undefined && !(ci && Number.isInteger(shards) && shards >= 2 && shards <= MOST_SHARDS))
    refuse('arguments-invalid', `--shards needs --ci, and a number from 2 to ${MOST_SHARDS}.`);
  if (ci !== 'github' && (sign || action)) refuse('arguments-invalid', '--sign and --action need --ci github.');
  if (action && !/^[\w.-]+\/[\w./-]+@[\w./-]+$/.test(action))
    refuse('arguments-invalid', '--action takes owner/repository@commit.');
  const suites = await suitesOf(project);
  const edits = new Edits(project);
  const untried = await starterPolicy(project, { suites });
  const isNew = edits.create(POLICY_FILE, untried);
  const ignored = isNew ? makeRoomFor(project, suites) : [];
  if (mend && project.read(POLICY_FILE) === untried && !project.isCommitted(POLICY_FILE))
    edits.replaceOwn(POLICY_FILE, await starterPolicy(project, await mend({ suites })));
  edits.addFloors(
    Object.entries(FURTHER_FLOORS).map(([id, why]) => [newestOf(id), why]),
    'core:tests/base-tests',
  );
  addAgent(edits, options);
  await addCi(edits, suites, options);
  ignored.push(...(await unignoreBuild(project, options)));
  const key = ci && !hasApprovers(project, ci) ? await reviewer?.() : undefined;
  if (key) edits.trust(key);
  if (ci && !hasApprovers(project, ci)) edits.notes.push(NO_APPROVERS);
  const { written, updated, kept, notes } = edits;
  const toCommit = [...written, ...updated, ...(ignored.length > 0 ? ['.gitignore'] : [])];
  return {
    found: suites.flatMap(({ runners }) => runners.map(({ name }) => name)),
    written,
    updated,
    kept: kept.filter((path) => !updated.includes(path)),
    ignored,
    next: [
      ...(suites.length === 0 && isNew ? [`No tests were found. Fill in "commands" in ${POLICY_FILE}.`] : []),
      ...(isNew && !mend && suites.length > 0
        ? ['Run `gatewright init --check` before you commit it. That tries the policy, and mends it.']
        : []),
      ...notes,
      toCommit.length > 0
        ? `Commit ${toCommit.join(', ')} on the default branch, push it, and run: gatewright evaluate.${options.hook || ci ? '' : ` Until then, try it with: gatewright evaluate --policy ${POLICY_FILE}`}`
        : `${POLICY_FILE} was already there. It is in effect once it is committed on the default branch.`,
    ],
  };
}
