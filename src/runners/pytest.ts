import { isNamedAsTest } from '../change/code-files.js';
import type { Project } from '../core/files/project.js';
import { dig } from '../core/json.js';
import { interpreterOf, pip, tomlIn } from '../toolchains/pip.js';
import { manifestAt } from '../toolchains/toolchains.js';
import { commandsIn } from './proposing/shell-line.js';
import type { Runner } from './runner.js';
import { program, SOUNDS_LIKE_TESTS, TEST_FOLDERS } from './runner.js';

const DOCTESTS = '--doctest-modules';
const OUTPUT = 'reports/pytest.xml';
const TOML_SETTINGS = {
  'pytest.toml': [['pytest']],
  'pyproject.toml': [
    ['tool', 'pytest'],
    ['tool', 'pytest', 'ini_options'],
  ],
};
const INI_SETTINGS = ['pytest.ini', 'tox.ini', 'setup.cfg'];

/** The words of one of pytest's settings, from any of the files that may set it. */
function setting(project: Project, key: string): string[] {
  const inToml = Object.entries(TOML_SETTINGS).flatMap(([path, tables]) =>
    tables.flatMap((table) => dig(tomlIn(project, path), ...table, key) ?? []),
  );
  // A value goes on over the indented lines below it.
  const entry = new RegExp(String.raw`^${key}\s*=(.*(\r?\n[ \t]+\S.*)*)`, 'm');
  const inIni = INI_SETTINGS.flatMap((path) => entry.exec(project.read(path))?.[1] ?? []);
  return [...inToml, ...inIni].join(' ').split(/\s+/).filter(Boolean);
}

/** What the Makefile's `test` target gives to pytest. */
function givenByMake(project: Project): { args: string[]; env: Record<string, string> } {
  const recipe = /^tests?:.*\n((?:\t.*\n?)+)/m.exec(project.read('Makefile').replaceAll('\r', ''))?.[1] ?? '';
  const lines = recipe.split('\n').map((line) => line.replace(/^\t[@-]*/, '').replace(/\$\(\w+\)/g, ''));
  const { words = [], env = {} } = lines.flatMap(commandsIn).find((command) => command.words.includes('pytest')) ?? {};
  return {
    args: words
      .slice(words.indexOf('pytest') + 1)
      .filter((word) => !/^(--junit-?xml=|-x$|--exitfirst|--lf|--maxfail=)/.test(word)),
    env,
  };
}

/** Doctests need their paths too, which another tool's settings give in its own terms. */
function doctestNotes(project: Project, args: readonly string[]): string[] {
  const others = ['tox.ini', 'noxfile.py', ...project.paths.filter((path) => path.startsWith('.github/workflows/'))];
  const user = others.find((path) => project.read(path).includes(DOCTESTS));
  return user && !args.includes(DOCTESTS)
    ? [
        `${user} runs doctests, and the policy's command does not. To gate them, add ${DOCTESTS} and the folders to test to its argv.`,
      ]
    : [];
}

function environmentNotes(project: Project, interpreter: string): string[] {
  const tool = ['uv', 'poetry', 'pdm'].find((name) => project.has(`${name}.lock`));
  return tool && !interpreter.includes('/')
    ? [
        `There is no virtual environment here. Have ${tool} make one at .venv, and name .venv/bin/python in the command.`,
      ]
    : [];
}

const isUsedBy = ({ paths, has }: Project) =>
  [...Object.keys(TOML_SETTINGS), ...INI_SETTINGS, 'requirements.txt'].some(has) ||
  paths.some(
    (path) => (path.endsWith('.py') && isNamedAsTest(path)) || (!path.includes('/') && manifestAt(path, [pip])),
  );

export const pytest: Runner = {
  name: 'pytest',
  toolchain: pip,
  find: program(/^py\.?test$/),
  testFiles: [
    ...TEST_FOLDERS,
    '**/{test_*,*_test,tests,conftest}.py',
    '**/{pytest,.pytest}.{ini,toml}',
    '**/{pyproject.toml,setup.cfg,tox.ini}',
    '{,src/}{pytest,sitecustomize,usercustomize}{,.py}',
  ],
  bailArgs: ['-x'],
  propose(project) {
    if (!isUsedBy(project)) return undefined;
    const { args, env } = givenByMake(project);
    const allArgs = [...args, ...setting(project, 'addopts')];
    const interpreter = interpreterOf(project);
    // The tests must import this tree, and not a copy that was installed from another.
    const inSrc = project.paths.some((path) => /^src\/.*\.py$/.test(path)) && !project.has('src/__init__.py');
    return {
      tests: {
        pytest: {
          argv: [interpreter, '-m', 'pytest', `--junitxml=${OUTPUT}`, '--continue-on-collection-errors', ...args],
          env: { ...(inSrc && { PYTHONPATH: 'src' }), PYTHONDONTWRITEBYTECODE: '1', ...env },
          outputs: [OUTPUT],
        },
      },
      namedFiles: setting(project, 'python_files')
        .filter((pattern) => pattern.endsWith('.py') && SOUNDS_LIKE_TESTS.test(pattern))
        .map((pattern) => `**/${pattern}`),
      litter: allArgs.some((word) => /^--cov\b/.test(word)) ? ['.coverage'] : [],
      notes: [...environmentNotes(project, interpreter), ...doctestNotes(project, allArgs)],
    };
  },
};
