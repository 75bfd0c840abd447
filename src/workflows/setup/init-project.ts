import { join, posix } from 'node:path';
import { refuse } from '../../core/errors.js';
import { appendText, makeFolder, realPath, statOf } from '../../host/files.js';
import { Git } from '../../host/git/git.js';
import { packedBuild } from '../../host/installation.js';
import { newestOf } from '../../packs/shipped.js';
import { outputsOf, POLICY_FILE } from '../../policy/policy.js';
import { litterOf, suitesOf } from '../../runners/proposing/suites.js';
import type { Suite } from '../../runners/runner.js';
import { findRoot } from '../../workspace/repository/find-root.js';
import { projectFiles } from '../../workspace/scan/project-files.js';
import type { AgentOptions } from './add-agent.js';
import { addAgent } from './add-agent.js';
import { BUILD_FILES, githubWorkflow, gitlabPipeline } from './ci-files.js';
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

export interface InitOptions extends AgentOptions {
  ci?: 'github' | 'gitlab' | undefined;
  sign?: boolean | undefined;
  action?: string | undefined;
}

async function addCi(edits: Edits, suites: readonly Suite[], { ci, sign = false, action }: InitOptions): Promise<void> {
  if (!ci) return;
  const setUps = suites.map(
    ({ toolchain }) => toolchain?.ci(edits.project) ?? { install: [], packages: ['build-essential'] },
  );
  const needs = {
    install: setUps.flatMap(({ install }) => install),
    packages: setUps.flatMap(({ packages }) => packages),
    signs: sign,
    action,
  };
  const isIncluded =
    ci === 'gitlab' &&
    edits.project.has('.gitlab-ci.yml') &&
    !edits.project.read('.gitlab-ci.yml').includes('ci gitlab');
  const file = {
    github: '.github/workflows/gatewright.yml',
    gitlab: isIncluded ? '.gitlab/gatewright.yml' : '.gitlab-ci.yml',
  }[ci];
  edits.create(file, ci === 'github' ? githubWorkflow(needs) : gitlabPipeline(needs));
  if (!action) edits.create(BUILD_FILES[ci], await packedBuild());
  edits.protect([file, ...(action ? [] : [BUILD_FILES[ci]])]);
  if (isIncluded) edits.notes.push(`Add this to .gitlab-ci.yml: include: [{ local: ${file} }]`);
  if (sign)
    edits.notes.push(
      'Run `gatewright key --key FILE`. Put what it prints under trustRoot.keys, and the file in the secret GATEWRIGHT_KEY of the environment "gatewright".',
    );
  edits.notes.push(
    ci === 'github'
      ? 'Make the job "gatewright" a required check, and require a review of changes to the workflow.'
      : 'Turn on "Pipelines must succeed", and require a review of changes to the pipeline.',
  );
}

/** Writes a starter policy, and the files for an agent and for CI. `mend` tries the policy first, unless one is there to keep. */
export async function initProject(project: OpenProject, options: InitOptions, mend?: (draft: Draft) => Promise<Draft>) {
  const { ci, sign, action } = options;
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
