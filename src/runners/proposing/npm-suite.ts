import { posix } from 'node:path';
import type { Project } from '../../core/files/project.js';
import { dig } from '../../core/json.js';
import { shellWord } from '../../core/text.js';
import type { Command } from '../../policy/policy.js';
import { MANAGERS, managerOf, manifestIn, npm, workspacesOf } from '../../toolchains/npm.js';
import type { Runner, Suite } from '../runner.js';
import { NPM_TEST_FILES } from '../runner.js';
import { RUNNERS } from '../runners.js';
import { namedForNode } from './named-files.js';
import { testsNeedBuild } from './npm-build.js';
import type { Step } from './npm-scripts.js';
import { scriptIn, stepsOf } from './npm-scripts.js';

// A package's commands come from its own test script. Each step becomes a build, a test command or a checked command.

const SCRIPTED = RUNNERS.filter(({ scripted }) => scripted);
const CHECKS_ONLY =
  /lint|prettier|biome|format|^(xo|standard|tsd|tstyche|flow|knip|attw|size-limit)$|--noEmit|type-?check|check-?types|:(types?|typescript|dts|flow|size)$/;
const FIXES = /^--(fix|write|apply)\b|^fix$/;
const NEEDS_NETWORK =
  /^(aud|codecov|coveralls|snyk|curl|wget|audit-ci)$|^(npm|pnpm|yarn|npx)( \S+)? (\S*audit|install|ci|i|outdated|npm@.*)$/;
const TYPE_CHECKS = [
  'typecheck',
  'type-check',
  'check-types',
  'check:types',
  'types:check',
  'test:types',
  'lint:types',
  'types',
  'tsc',
];
/** A task cache would put back what another tree built. */
const NO_TASK_CACHE = { TURBO_FORCE: 'true', NX_SKIP_NX_CACHE: 'true', NX_DAEMON: 'false' };

/** Vitest's `typecheck` and `bench` run no tests. */
const runnerOf = ({ words }: Step) =>
  words.some((word) => /^(typecheck|bench)$/.test(word)) ? undefined : SCRIPTED.find(({ find }) => find(words) >= 0);

const onlyChecks = ({ words, script }: Step) =>
  [script, ...words.slice(0, 3)].some((word) => CHECKS_ONLY.test(word)) || words.includes('--noEmit');

function whyLeftOut({ words, isPiped }: Step): string | undefined {
  if (isPiped) return 'it only shows what another step prints';
  if (words.some((word) => FIXES.test(word))) return 'it rewrites files';
  const starts = [words[0], words[0] === 'npx' && words[1], words.slice(0, 2).join(' '), words.slice(0, 3).join(' ')];
  return starts.some((start) => start && NEEDS_NETWORK.test(start)) ? 'it needs the network' : undefined;
}

function dependedOn(project: Project): Runner | undefined {
  const manifest = manifestIn(project, '.');
  return SCRIPTED.find(
    ({ name }) =>
      !/^(node|bun)$/.test(name) && (dig(manifest, 'devDependencies', name) ?? dig(manifest, 'dependencies', name)),
  );
}

/** With no test script, the runner is the one that the package depends on. */
function impliedStep(project: Project): Step {
  const builtIn = managerOf(project) === 'bun' ? ['bun', 'test'] : ['node', '--test'];
  const runner = dependedOn(project);
  return { folder: '.', script: 'test', env: {}, words: runner ? [runner.name] : builtIn, globs: [] };
}

function commandOf({ folder, env, globs }: Step, words: string[], project: Project): Command {
  const isDirect = /^(node|npx|npm|pnpm|yarn|bun|sh|bash|make|rm|cp|mv|mkdir|touch|cat)$|\//.test(words[0] ?? '');
  const isInstalled = words[0] === 'bun' && project.has('node_modules/.bin/bun');
  const argv = isDirect && !isInstalled ? words : [...MANAGERS[managerOf(project)].exec, ...words];
  // These runners expand patterns themselves.
  const needsShell = globs.length > 0 && !words.some((word) => /vitest|jest|mocha|^(ava|tape)$/.test(word));
  return {
    argv: needsShell
      ? ['sh', '-c', argv.map((word) => (globs.includes(word) ? word : shellWord(word))).join(' ')]
      : argv,
    ...(folder !== '.' && { cwd: folder }),
    ...(Object.keys(env).length > 0 && { env }),
  };
}

/** A runner's step, with its report at a place that no other has. */
function reporting(project: Project, step: Step, runner: Runner, taken: readonly Command[]): Command {
  const { output: usual = '', args, isPrinted, configured } = runner.scripted ?? {};
  const namesakes = taken.filter(({ cwd = '.' }) => cwd === step.folder).length;
  const output =
    configured?.(project, step.folder) ?? (namesakes > 0 ? usual.replace(/\.\w+$/, `-${namesakes + 1}$&`) : usual);
  const after = runner.find(step.words) + 1;
  const words = [...step.words.slice(0, after), ...(args?.(step.words.slice(after), output) ?? [])];
  const path = posix.join(step.folder, output);
  return { ...commandOf(step, words, project), ...(isPrinted ? { stdout: path } : { outputs: [path] }) };
}

export async function npmSuite(project: Project): Promise<Suite | undefined> {
  if (!project.has('package.json')) return undefined;
  const manager = managerOf(project);
  const script = ['test', 'test:unit'].find((name) => scriptIn(project, '.', name));
  const all = script
    ? stepsOf(project, '.', script)
    : workspacesOf(project).flatMap((folder) => stepsOf(project, folder, 'test'));
  const leftOut = all.flatMap((step) => (whyLeftOut(step) ? `${step.words.join(' ')}: ${whyLeftOut(step)}` : []));
  const kept = all.filter((step) => !whyLeftOut(step) && step.words[0] !== 'echo');
  // The script may start the runner through a wrapper. The runner is then run by itself too, for the names of its tests.
  const isImplied = all.length === 0 || (!kept.some(runnerOf) && dependedOn(project) !== undefined);
  const steps = isImplied ? [...kept, impliedStep(project)] : kept;
  const lastRun = kept.findLastIndex((step) => runnerOf(step) ?? (!kept.some(runnerOf) && !onlyChecks(step)));

  const commands: Record<'tests' | 'prepare' | 'plain', Record<string, Command>> = {
    tests: {},
    prepare: {},
    plain: {},
  };
  function add(kind: keyof typeof commands, stem: string, { folder }: Step, command: Command): void {
    const name =
      [stem, ...(folder === '.' ? [] : [posix.basename(folder)])].join('-').replace(/^\W+|[^\w.:-]/g, '') || 'step';
    let suffix = '';
    for (let count = 2; Object.values(commands).some((some) => Object.hasOwn(some, name + suffix)); count++)
      suffix = `-${count}`;
    commands[kind][name + suffix] = command;
  }
  for (const [at, step] of steps.entries()) {
    const runner = runnerOf(step);
    const command = commandOf(step, step.words, project);
    const isTests =
      at === lastRun ||
      (at < lastRun && /^test/.test(step.script) && step.words.slice(1).some((word) => /test|spec/.test(word)));
    if (runner) add('tests', runner.name, step, reporting(project, step, runner, Object.values(commands.tests)));
    else if (onlyChecks(step) || at > lastRun)
      add(
        'plain',
        /^(pre|post)?test$/.test(step.script) ? posix.basename(step.words[0] ?? '') : step.script,
        step,
        command,
      );
    else if (isTests) add('tests', 'test', step, { ...command, ...(step.isWhole && { env: NO_TASK_CACHE }) });
    else add('prepare', 'build', step, command);
  }

  const noCache = ['turbo.json', 'nx.json', 'lerna.json'].some(project.has) && { env: NO_TASK_CACHE };
  const hasBuild = scriptIn(project, '.', 'build') !== undefined;
  const canBuild =
    Object.keys(commands.prepare).length === 0 &&
    (hasBuild || workspacesOf(project).some((folder) => scriptIn(project, folder, 'build')));
  const build = canBuild
    ? { argv: hasBuild ? [manager, 'run', 'build'] : MANAGERS[manager].everywhere, ...noCache }
    : undefined;
  // What an install generates is ignored by git, so a scratch tree lacks it.
  const generators = ['postinstall', 'prepare']
    .filter(
      (name) =>
        Object.keys(commands.prepare).length === 0 &&
        /^(?!.*(husky|hooks|lefthook|patch-package))./.test(scriptIn(project, '.', name) ?? ''),
    )
    .map((name) => ({ argv: [manager, 'run', name] }));
  const typeCheck = TYPE_CHECKS.find((name) =>
    /tsc|tsgo|type-?check|check-?types/.test(scriptIn(project, '.', name) ?? ''),
  );
  const hasTypeCheck = !typeCheck || all.some((step) => step.script === typeCheck);
  const covers = steps.some(({ words }) => words.some((word) => /^(--coverage|c8|nyc|tap)$/.test(word)));
  const runners = [...new Set(steps.flatMap((step) => runnerOf(step) ?? []))];
  const testSteps = steps.filter((step, at) => runnerOf(step) ?? at === lastRun);
  return {
    ...commands,
    toolchain: npm,
    runners,
    leftOut,
    ...(build && (await testsNeedBuild(project, testSteps)) && { prepare: { build } }),
    ...(script &&
      leftOut.every((step) => step.endsWith('prints')) && { own: { argv: [manager, 'run', script], ...noCache } }),
    maybe: {
      builds: [...generators, ...(build ? [build] : [])],
      checks: hasTypeCheck ? {} : { typecheck: { argv: [manager, 'run', typeCheck], ...noCache } },
    },
    namedFiles: [
      ...(runners.length === 0 ? [...NPM_TEST_FILES, '**/test.{js,cjs,mjs,ts}'] : []),
      ...(await namedForNode(project, testSteps)),
    ],
    litter: covers ? ['coverage/', '.nyc_output/', '.tap/'] : [],
  };
}
