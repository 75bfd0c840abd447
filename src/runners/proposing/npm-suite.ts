import { posix } from 'node:path';
import { isAmongTests } from '../../change/code-files.js';
import { importsOf } from '../../change/imports.js';
import type { Project } from '../../core/files/project.js';
import { dig, walkJson } from '../../core/json.js';
import { shellWord } from '../../core/text.js';
import type { Command } from '../../policy/policy.js';
import type { Manager } from '../../toolchains/npm.js';
import { MANAGERS, managerOf, manifestIn, npm, workspacesOf } from '../../toolchains/npm.js';
import type { Runner, Suite } from '../runner.js';
import { RUNNERS } from '../runners.js';
import { namedForNode } from './named-files.js';
import type { Step } from './npm-scripts.js';
import { scriptIn, stepsOf } from './npm-scripts.js';

// A package's commands come from its own test script.

const SCRIPTED = RUNNERS.filter(({ scripted }) => scripted);
const CHECKS_ONLY =
  /lint|prettier|biome|format|^(xo|standard|tsd|knip|echo)$|--noEmit|type-?check|check-?types|:(types|dts)$|^bench$/;
/** A task cache would put back what another tree built. */
const NO_TASK_CACHE = { TURBO_FORCE: 'true', NX_SKIP_NX_CACHE: 'true', NX_DAEMON: 'false' };
const BUILT = /(^|\/)(dist|build|lib|out|dist-test)(\/|$)/;

const runnerOf = ({ words }: Step) => SCRIPTED.find(({ find }) => find(words) >= 0);
const onlyChecks = ({ words, script }: Step) =>
  [script, ...words.slice(0, 3)].some((word) => CHECKS_ONLY.test(word)) || words.includes('--noEmit');

function dependedOn(project: Project): Runner | undefined {
  const manifest = manifestIn(project, '.');
  return SCRIPTED.find(
    ({ name }) => name !== 'node' && (dig(manifest, 'devDependencies', name) ?? dig(manifest, 'dependencies', name)),
  );
}

/** With no test script, the runner is the one that the package depends on. */
function impliedStep(project: Project): Step {
  const runner = dependedOn(project);
  return { folder: '.', script: 'test', env: {}, words: runner ? [runner.name] : ['node', '--test'], globs: [] };
}

function testSteps(project: Project): Step[] {
  const own = ['test', 'test:unit'].map((script) => stepsOf(project, '.', script)).find(({ length }) => length > 0);
  const steps = own ?? workspacesOf(project).flatMap((folder) => stepsOf(project, folder, 'test'));
  return steps.length > 0 ? steps : [impliedStep(project)];
}

/** Whether tests read what a build writes: by a path, or through the entry point of another package of the workspace. */
async function testsNeedBuild(project: Project, steps: readonly Step[]): Promise<boolean> {
  const isBuilt = (path: string) => {
    const built = BUILT.exec(path);
    const folder = built && `${path.slice(0, built.index + built[0].length).replace(/\/$/, '')}/`;
    return folder !== null && !project.paths.some((one) => one.startsWith(folder));
  };
  const tests = project.paths.filter(
    (path) => /\.[cm]?[jt]sx?$/.test(path) && isAmongTests(path) && !/(^|\/)(fixtures|testdata)\//.test(path),
  );
  const named = [
    ...steps.flatMap(({ folder, words }) => words.slice(1).map((word) => posix.join(folder, word))),
    ...(await Promise.all(tests.map((path) => importsOf(path, project.read(path))))).flat(),
  ];
  if (named.some(isBuilt)) return true;
  const hasAliases = project.paths.some(
    (path) =>
      /(vite|vitest|jest)\.config\.\w+$/.test(path) && /alias|moduleNameMapper|tsconfigPaths/.test(project.read(path)),
  );
  const imported = tests.map(project.read).join('\n');
  const manifests = ['.', ...workspacesOf(project)].map((folder) => ({
    folder,
    manifest: manifestIn(project, folder),
  }));
  return (
    !hasAliases &&
    manifests.some(({ folder, manifest }) => {
      const name = String(dig(manifest, 'name'));
      const entries: string[] = [];
      walkJson(
        [dig(manifest, 'main'), dig(manifest, 'exports')],
        (entry) => typeof entry === 'string' && entries.push(entry),
      );
      const isUsed =
        /from ['"]\.\.\/?['"]|require\(['"]\.\.\/?['"]/.test(imported) ||
        imported.includes(`'${name}`) ||
        imported.includes(`"${name}`) ||
        manifests.some((other) => dig(other.manifest, 'dependencies', name));
      return isUsed && entries.some((entry) => isBuilt(posix.join(folder, entry)));
    })
  );
}

function commandOf({ folder, env, globs }: Step, words: string[], manager: Manager): Command {
  const isDirect = /^(node|npx|npm|pnpm|yarn|bun|sh|bash|make|rm|cp|mkdir)$|\//.test(words[0] ?? '');
  const argv = isDirect ? words : [...MANAGERS[manager].exec, ...words];
  // The other runners expand patterns themselves.
  const needsShell = globs.length > 0 && !words.some((word) => /vitest|jest|mocha/.test(word));
  return {
    argv: needsShell
      ? ['sh', '-c', argv.map((word) => (globs.includes(word) ? word : shellWord(word))).join(' ')]
      : argv,
    ...(folder !== '.' && { cwd: folder }),
    ...(Object.keys(env).length > 0 && { env }),
  };
}

function addNamed(
  commands: Record<string, Command>,
  stem: string,
  { folder }: Step,
  make: (suffix: string) => Command,
): void {
  const name = folder === '.' ? stem : `${stem}-${posix.basename(folder).replace(/[^\w.-]/g, '')}`;
  let suffix = '';
  for (let count = 2; Object.hasOwn(commands, name + suffix); count++) suffix = `-${count}`;
  commands[name + suffix] = make(suffix);
}

/** The steps before the last run of tests that make something, or else the build script if the tests read what it writes. */
async function preparation(
  project: Project,
  steps: readonly Step[],
  manager: Manager,
): Promise<Record<string, Command>> {
  const prepare: Record<string, Command> = {};
  const needsBuild = await testsNeedBuild(project, steps.filter(runnerOf));
  const earlier = steps.slice(0, steps.findLastIndex(runnerOf)).filter((step) => !runnerOf(step) && !onlyChecks(step));
  // A package's own build is wasted on tests that import its source.
  const needed = earlier.filter(({ script }) => needsBuild || /^(pre)?test|gen|prepare/.test(script));
  for (const step of needed) addNamed(prepare, 'build', step, () => commandOf(step, step.words, manager));
  const hasBuild = scriptIn(project, '.', 'build') !== undefined;
  if (needed.length > 0 || !needsBuild || !(hasBuild || workspacesOf(project).length > 0)) return prepare;
  const env = ['turbo.json', 'nx.json', 'lerna.json'].some(project.has) && { env: NO_TASK_CACHE };
  return { build: { argv: hasBuild ? [manager, 'run', 'build'] : MANAGERS[manager].everywhere, ...env } };
}

export async function npmSuite(project: Project): Promise<Suite | undefined> {
  if (!project.has('package.json')) return undefined;
  const manager = managerOf(project);
  const scripted = testSteps(project).filter(
    (step) => !(runnerOf(step) && step.words.some((word) => /^(typecheck|bench)$/.test(word))),
  );
  // The script may start the runner through a wrapper or a task runner.
  const wrapped = scripted.some(runnerOf) ? undefined : dependedOn(project);
  const steps = wrapped ? [impliedStep(project)] : scripted;
  const script = { test: { argv: [manager, 'run', 'test'], env: NO_TASK_CACHE } };
  const tests: Record<string, Command> = {};
  const runners = new Set<Runner>();
  for (const step of steps) {
    const runner = runnerOf(step);
    if (!runner?.scripted) continue;
    const { output: usual, args } = runner.scripted;
    runners.add(runner);
    const after = runner.find(step.words) + 1;
    addNamed(tests, runner.name, step, (suffix) => {
      const isTaken = Object.values(tests).some(({ outputs }) => outputs?.includes(posix.join(step.folder, usual)));
      const output = isTaken ? usual.replace(/\.\w+$/, `-${runner.name}${suffix}$&`) : usual;
      const words = [...step.words.slice(0, after), ...args(step.words.slice(after), output)];
      return {
        ...commandOf(step, words, manager),
        outputs: [posix.join(step.folder, output)],
      };
    });
  }
  if (runners.size === 0)
    return {
      toolchain: npm,
      runners: [],
      tests,
      plain: script,
      notes: [
        'The test script uses no runner that Gatewright knows, so only its exit is judged, and a bent or deleted test is not caught. To catch those, have it write JUnit XML and list that file under "outputs". Then name the command under evidence.tests.run, list your tests under evidence.tests.testFiles, and add the floors core:tests/passing, core:tests/base-tests and core:tests/proven.',
      ],
    };
  const covers = steps.some(({ words }) => words.some((word) => /^(--coverage|c8|nyc)$/.test(word)));
  return {
    toolchain: npm,
    runners: [...runners],
    tests,
    prepare: await preparation(project, steps, manager),
    ...(wrapped && {
      plain: script,
      notes: [
        `The test script does not call ${wrapped.name} itself, so the policy runs both. Give the command "${wrapped.name}" any flags that the script gives it.`,
      ],
    }),
    namedFiles: await namedForNode(project, steps.filter(runnerOf)),
    litter: covers ? ['coverage/', '.nyc_output/'] : [],
  };
}
