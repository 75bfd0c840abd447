import { posix } from 'node:path';
import { isCode, isProductPath } from '../../change/code-files.js';
import type { Project } from '../../core/files/project.js';
import { matcher } from '../../core/globs.js';
import { mapValues } from '../../core/json.js';
import { sortedSet } from '../../core/order.js';
import type { Command } from '../../policy/policy.js';
import { go } from '../../toolchains/go.js';
import { npm, workspacesOf } from '../../toolchains/npm.js';
import type { Toolchain } from '../../toolchains/toolchain.js';
import { manifestAt, TOOLCHAINS } from '../../toolchains/toolchains.js';
import type { Suite } from '../runner.js';
import { TEST_FOLDERS } from '../runner.js';
import { RUNNERS } from '../runners.js';
import { scriptIn } from './npm-scripts.js';
import { npmSuite } from './npm-suite.js';
import { makeTargetOf } from './shell-line.js';

const MOST_FOLDERS = 30;

/** A manifest that is there only for a tool has no tests, and these runners would fail for finding none. */
const NEEDS_TESTS: Record<string, RegExp> = { pytest: /\.py$/, node: /\.[cm]?[jt]s$/ };

export const litterOf = (project: Project, { toolchain, litter = [] }: Suite): string[] => [
  ...(toolchain?.litter?.(project) ?? []),
  ...litter,
];

async function suitesAt(project: Project): Promise<Suite[]> {
  const proposed = RUNNERS.flatMap((runner) => {
    const proposal = runner.propose?.(project);
    return proposal ? { ...proposal, toolchain: runner.toolchain, runners: [runner] } : [];
  });
  return [(await npmSuite(project)) ?? [], proposed].flat();
}

function hasTests({ paths }: Project, { runners, namedFiles = [] }: Suite): boolean {
  const isTest = matcher([...runners.flatMap(({ testFiles }) => testFiles), ...namedFiles]);
  const code = runners.map(({ name }) => NEEDS_TESTS[name]).find(Boolean);
  return !code || paths.some((path) => code.test(path) && isTest(path));
}

/** One folder of a project, as if it were the whole. */
function within({ paths, read, has, ignored }: Project, folder: string): Project {
  const inside = (all: readonly string[]) =>
    all.filter((path) => path.startsWith(`${folder}/`)).map((path) => path.slice(folder.length + 1));
  return {
    paths: inside(paths),
    ignored: inside(ignored),
    read: (path) => read(posix.join(folder, path)),
    has: (path) => has(posix.join(folder, path)),
  };
}

/** A folder's suite, as it is run from the root. */
function fromRoot(suite: Suite, folder: string): Suite {
  const below = (path = '.') => posix.join(folder, path);
  const moved = ({ cwd, outputs, stdout, ...rest }: Command): Command => ({
    ...rest,
    cwd: below(cwd),
    ...(outputs && { outputs: outputs.map(below) }),
    ...(stdout && { stdout: below(stdout) }),
  });
  const all = (commands: Record<string, Command> = {}) =>
    Object.fromEntries(
      Object.entries(mapValues(commands, moved)).map(([name, command]) => [
        `${name}-${folder.replace(/[^\w.-]/g, '-')}`.slice(0, 100),
        command,
      ]),
    );
  const { tests, prepare, plain, fallbacks, own, maybe, namedFiles = [], runners, ...rest } = suite;
  const atItsTop = runners.flatMap(({ testFiles }) => testFiles).filter((pattern) => !pattern.startsWith('**/'));
  return {
    ...rest,
    runners,
    tests: all(tests),
    prepare: all(prepare),
    plain: all(plain),
    fallbacks: all(fallbacks),
    ...(own && { own: moved(own) }),
    maybe: { builds: (maybe?.builds ?? []).map(moved), checks: all(maybe?.checks) },
    namedFiles: [...namedFiles, ...atItsTop].map(below),
  };
}

/** The projects in subfolders that no command above them reaches. A Go module never reaches one inside it. */
async function nestedSuites(project: Project, atTop: readonly Suite[]): Promise<Suite[]> {
  const found: { folder: string; suite: Suite }[] = atTop.map((suite) => ({ folder: '.', suite }));
  const isOwn = (path: string) =>
    isProductPath(path) &&
    !/(^|\/)(_*(tests?|spec|fixtures?|testdata|e2e|templates?)_*|vendor|third[_-]party|node_modules)\//.test(path);
  const manifests = project.paths.filter((path) => path.includes('/') && manifestAt(path) && isOwn(path));
  const members = project.has('package.json') ? workspacesOf(project) : [];
  for (const folder of sortedSet(manifests.map(posix.dirname))) {
    const isReached = (toolchain: Toolchain | undefined) => {
      if (toolchain === go)
        return new RegExp(`(^|\\s|")\\./${folder.replace(/[^\w/-]/g, '.')}/?("|\\s|$)`).test(project.read('go.work'));
      if (toolchain === npm) return members.includes(folder) || !scriptIn(project, folder, 'test');
      return found.some(
        (one) => one.suite.toolchain === toolchain && (one.folder === '.' || folder.startsWith(`${one.folder}/`)),
      );
    };
    const inner = within(project, folder);
    const here = TOOLCHAINS.filter((toolchain) =>
      inner.paths.some((path) => !path.includes('/') && manifestAt(path, [toolchain])),
    );
    if (found.length >= MOST_FOLDERS || here.every(isReached)) continue;
    for (const suite of await suitesAt(inner))
      if (here.some((one) => one === suite.toolchain) && !isReached(suite.toolchain) && hasTests(inner, suite))
        found.push({ folder, suite: fromRoot(suite, folder) });
  }
  return found.slice(atTop.length).map(({ suite }) => suite);
}

/** Whatever `make test` runs is one test. The Makefile says what that is, so it is test side. */
function makeSuite(project: Project): Suite[] {
  const target = makeTargetOf(project);
  const named = project.paths.filter(
    (path) =>
      isCode(path) && /^(tests?|check|spec)([_-]\w+)?\.\w+$|[_.-](test|spec)s?\.\w+$/.test(posix.basename(path)),
  );
  const namedFiles = [
    ...TEST_FOLDERS,
    '**/{spec,t}/**',
    'Makefile',
    ...named.filter((path) => !matcher(TEST_FOLDERS)(path)).slice(0, 200),
  ];
  return target ? [{ toolchain: undefined, runners: [], tests: { test: { argv: ['make', target] } }, namedFiles }] : [];
}

/** The suites that a project has. */
export async function suitesOf(project: Project): Promise<Suite[]> {
  const atTop = await suitesAt(project);
  const tested = atTop.filter((suite) => hasTests(project, suite));
  const found = [...tested, ...(await nestedSuites(project, tested))];
  return [found, makeSuite(project), atTop].find(({ length }) => length > 0) ?? [];
}
