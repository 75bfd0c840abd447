import type { Project } from '../core/files/project.js';
import { dig } from '../core/json.js';
import { pip, tomlIn } from '../toolchains/pip.js';
import { inPython, ownCommands, PYTHON_TEST_FILES, pythonRunnerOf } from './proposing/python-project.js';
import type { Runner } from './runner.js';
import { program, SOUNDS_LIKE_TESTS, without } from './runner.js';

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

const find = program(/^py\.?test$/);

/** What the project's Makefile or tox gives to pytest. Of several runs, one with doctests has the most to show. */
function givenToPytest(project: Project): { args: string[]; env: Record<string, string> } {
  const runs = ownCommands(project).filter(({ words }) => find(words) >= 0);
  const { words = [], env = {} } =
    runs.find((run) => run.words.some((word) => word.startsWith('--doctest'))) ?? runs[0] ?? {};
  const flags = /^(-x|--exitfirst|--lf|--last-failed|--sw|--stepwise|--pdb)$/;
  return { args: without(words.slice(find(words) + 1), flags, /^--(junit-?xml|maxfail|basetemp)$/), env };
}

export const pytest: Runner = {
  name: 'pytest',
  toolchain: pip,
  find,
  telltales: /\bPYTEST_\w+|['"]_?pytest\b|\b(import|from) _?pytest\b/,
  testFiles: [...PYTHON_TEST_FILES, '**/{pytest,.pytest}.{ini,toml}'],
  bailArgs: ['-x'],
  propose(project) {
    if (pythonRunnerOf(project) !== 'pytest') return undefined;
    const { args, env } = givenToPytest(project);
    const argv = ['-m', 'pytest', `--junitxml=${OUTPUT}`, '--continue-on-collection-errors'];
    const bare = inPython(project, 'pytest', { argv, outputs: [OUTPUT] });
    return {
      // The project's flags may belong to a plug-in that only tox installs.
      ...(args.length > 0 && { fallbacks: bare.tests }),
      ...inPython(project, 'pytest', { argv: [...argv, ...args], env, outputs: [OUTPUT] }),
      namedFiles: setting(project, 'python_files')
        .filter((pattern) => pattern.endsWith('.py') && SOUNDS_LIKE_TESTS.test(pattern))
        .map((pattern) => `**/${pattern}`),
      litter: [...args, ...setting(project, 'addopts')].some((word) => /^--cov\b/.test(word)) ? ['.coverage'] : [],
    };
  },
};
