import { join, posix } from 'node:path';
import { codeOf, refuse } from '../../core/errors.js';
import { appendText, createFile, makeFolder, realPath, statOf } from '../../host/files.js';
import { Git } from '../../host/git/git.js';
import { installedPath } from '../../host/installation.js';
import { within } from '../../host/paths.js';
import { outputsOf, POLICY_FILE } from '../../policy/policy.js';
import { findRoot } from '../../workspace/repository/find-root.js';
import { projectFiles } from '../../workspace/scan/project-files.js';
import { CLIENTS } from './clients.js';
import type { Project, Suite } from './runners/suite.js';
import { starterPolicy, suitesOf } from './starter-policy.js';

function create(root: string, path: string, content: string): void {
  try {
    createFile(join(root, path), content);
  } catch (error) {
    refuse(
      'write-failed',
      `${path} cannot be written (${codeOf(error)}). Check that its folder is one that you may write to.`,
    );
  }
}

/** A line of .gitignore without its anchors, so that `/reports/` and `reports` compare equal. */
const unanchored = (line: string) => line.trim().replace(/^(\*\*)?\/|\/\**$/g, '');

/** Adds the lines that .gitignore lacks, and gives them. */
function ignoreMore(project: Project, wanted: readonly string[]): string[] {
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
function makeRoomFor(project: Project, suites: readonly Suite[]): string[] {
  const outputs = suites
    .flatMap(({ tests }) => Object.values(tests).flatMap(outputsOf))
    .filter((path) => !path.includes('*'));
  for (const folder of outputs.map(posix.dirname).filter((one) => !project.has(one)))
    makeFolder(join(project.root, folder));
  // Whether to commit a lock file is the project's own choice.
  const litter = suites
    .flatMap((suite) => suite.litter ?? [])
    .filter((line) => !line.endsWith('.lock') && !project.paths.some((path) => `/${path}`.includes(`/${line}`)));
  return ignoreMore(project, [...outputs.map((path) => `/${path}`), ...litter]);
}

/** Without `--root`, the project is the repository around the current folder. */
export async function openProject(folder: string | undefined): Promise<Project> {
  const start = realPath(folder ?? '.');
  if (!statOf(start)?.isDirectory()) refuse('root-invalid', '--root is not a folder.');
  const here = await Git.open(start);
  const root = folder === undefined && here?.prefix ? await findRoot(here, { root: start }) : start;
  const git = root === start ? here : await Git.open(root);
  return {
    ...(await projectFiles(root, git)),
    root,
    has: (path) => statOf(join(root, path)) !== undefined,
    ignored: (await git?.ignored()) ?? [],
  };
}

/** Writes a starter policy and a client's configuration. A file that exists is left as it is. */
export function initProject(project: Project, client: keyof typeof CLIENTS | undefined) {
  const { root } = project;
  const suites = suitesOf(project);
  const files: (readonly [string, string])[] = [[POLICY_FILE, starterPolicy(project, suites)]];
  if (client)
    files.push(CLIENTS[client]([installedPath('dist', 'main.js'), 'serve', '--root', root, '--allow-commands']));
  const kept = files.filter(([path]) => project.has(path) || within(root, realPath(join(root, path))) === undefined);
  const written = files.filter((file) => !kept.includes(file));
  for (const [path, content] of written) create(root, path, content);
  const isNew = written.some(([path]) => path === POLICY_FILE);
  const ignored = isNew ? makeRoomFor(project, suites) : [];
  const toCommit = [POLICY_FILE, ...(ignored.length > 0 ? ['.gitignore'] : [])].join(' and ');
  return {
    found: suites.flatMap(({ runners }) => runners),
    written: written.map(([path]) => path),
    kept: kept.map(([path]) => path),
    ignored,
    next: [
      ...(suites.length === 0 ? [`No test runner was recognised. Fill in "commands" in ${POLICY_FILE}.`] : []),
      ...suites.flatMap(({ notes = [] }) => notes),
      ...kept
        .filter(([path]) => path !== POLICY_FILE)
        .map(([path, content]) => `${path} exists, so add this to it yourself: ${content.replace(/\s+/g, ' ')}`),
      client
        ? `${files[1]?.[0]} holds paths of this machine, so do not commit it: add it to .gitignore.`
        : 'Add --client claude, cursor, vscode or codex to write the configuration of your agent.',
      isNew
        ? `Commit ${toCommit}, push to the default branch, and run: gatewright evaluate. Until then, try it with: gatewright evaluate --policy ${POLICY_FILE}`
        : `${POLICY_FILE} was already there. It is in effect once it is committed on the default branch.`,
    ],
  };
}
