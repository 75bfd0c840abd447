import { isNamedAsTest } from '../../change/code-files.js';
import type { Project } from '../../core/files/project.js';
import type { Command } from '../../policy/policy.js';
import { interpreterOf, pip, pythonOf } from '../../toolchains/pip.js';
import { manifestAt } from '../../toolchains/toolchains.js';
import type { Proposal } from '../runner.js';
import { TEST_FOLDERS } from '../runner.js';
import type { ShellCommand } from './shell-line.js';
import { commandsIn, makeRecipe } from './shell-line.js';

// What Python's runners have in common, and which of them a project uses.

export const PYTHON_TEST_FILES = [
  ...TEST_FOLDERS,
  '**/{test_*,*_test,tests,conftest,runtests}.py',
  '**/{pyproject.toml,setup.cfg,tox.ini}',
  '{,src/}{pytest,sitecustomize,usercustomize}{,.py}',
];

/** The commands of the Makefile's test target, and then those of tox's usual environment. */
export function ownCommands(project: Project): ShellCommand[] {
  const section = /^\[testenv\]\s*$((?:\n(?!\[).*)*)/m.exec(project.read('tox.ini').replaceAll('\r', ''))?.[1] ?? '';
  const listed = /^commands\s*=(.*(\n[ \t]+\S.*)*)/m.exec(section)?.[1] ?? '';
  const inTox = listed
    .replace(/\\\n/g, ' ')
    .replace(/\{posargs:([^{}]*)\}/g, '$1')
    .replace(/\{envpython\}/g, 'python')
    .replace(/\{[^{}]*\}|\[\]/g, '');
  return [...makeRecipe(project), ...inTox.split('\n')].flatMap(commandsIn);
}

const SETTINGS =
  /^(pyproject\.toml|setup\.(cfg|py)|tox\.ini|noxfile\.py|Makefile|Pipfile|environment\.yml|(requirements\/)?[\w-]*\.txt)$/;

/** A script of the project's own that sets its tests up and runs them. */
export const ownScriptOf = (project: Project): string | undefined =>
  ['manage.py', 'runtests.py', 'run_tests.py', 'tests/runtests.py'].find(project.has);

export function pythonRunnerOf(project: Project): 'pytest' | 'django' | 'unittest' | undefined {
  const { paths, read } = project;
  const tests = paths.filter((path) => path.endsWith('.py') && isNamedAsTest(path));
  const namesPytest =
    paths.some(
      (path) =>
        /(^|\/)(conftest\.py|\.?pytest\.(ini|toml))$/.test(path) ||
        (SETTINGS.test(path) && /py\.?test/.test(read(path))),
    ) || tests.some((path) => /^(import|from) pytest/m.test(read(path)));
  const script = ownScriptOf(project);
  const isScriptUsed =
    !namesPytest || ownCommands(project).some(({ words }) => words.some((word) => script && word.endsWith(script)));
  if (script && tests.length > 0 && isScriptUsed && !/pytest/.test(read(script)))
    return /django/i.test(read(script)) ? 'django' : 'unittest';
  if (!namesPytest && tests.length > 0 && tests.every((path) => /unittest|TestCase/.test(read(path))))
    return 'unittest';
  const isPython =
    namesPytest ||
    tests.length > 0 ||
    paths.some(
      (path) => !path.includes('/') && (manifestAt(path, [pip]) || /^(requirements\.txt|tox\.ini)$/.test(path)),
    );
  return isPython ? 'pytest' : undefined;
}

/** One test command in the project's environment, and on the machine's Python for where the tool that keeps that is missing. */
export function inPython(project: Project, name: string, { argv, env, ...rest }: Command): Proposal {
  // The tests must import this tree, and not a copy that was installed from another.
  const inSrc = project.paths.some((path) => /^src\/.*\.py$/.test(path)) && !project.has('src/__init__.py');
  const on = (python: string[]) => ({
    [name]: {
      argv: [...python, ...argv],
      env: { ...(inSrc && { PYTHONPATH: 'src' }), PYTHONDONTWRITEBYTECODE: '1', ...env },
      ...rest,
    },
  });
  const python = pythonOf(project);
  return { tests: on(python), ...(python.length > 1 && { fallbacks: on([interpreterOf(project)]) }) };
}
