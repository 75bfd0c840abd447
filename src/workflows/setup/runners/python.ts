import { commandsIn } from './npm-scripts.js';
import type { Project, Suite } from './suite.js';
import { TEST_FOLDERS } from './suite.js';

const MARKS = [
  'pyproject.toml',
  'pytest.ini',
  'pytest.toml',
  'setup.py',
  'setup.cfg',
  'tox.ini',
  'requirements.txt',
  'conftest.py',
];
const OUTPUT = 'reports/pytest.xml';

/** A bare `python` beside a virtual environment lacks the project's packages. */
function interpreterOf(project: Project): string[] {
  const inFolder = ['.venv', 'venv', 'env', '.env'].flatMap((folder) => [
    `${folder}/bin/python`,
    `${folder}/Scripts/python.exe`,
  ]);
  const local = inFolder.find(project.has);
  if (local) return [local];
  return [process.platform === 'win32' ? 'python' : 'python3'];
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

export function pythonSuite(project: Project): Suite | undefined {
  const hasTests = project.paths.some((path) => /(^|\/)(test_[^/]*|[^/]*_test)\.py$/.test(path));
  if (!hasTests && !MARKS.some(project.has)) return undefined;
  const { args, env } = givenByMake(project);
  const interpreter = interpreterOf(project);
  const tool = ['uv', 'poetry', 'pdm'].find((name) => project.has(`${name}.lock`));
  // The tests must import this tree, and not a copy that was installed from another.
  const inSrc = project.paths.some((path) => /^src\/.*\.py$/.test(path)) && !project.has('src/__init__.py');
  return {
    runners: ['pytest'],
    tests: {
      pytest: {
        argv: [...interpreter, '-m', 'pytest', `--junitxml=${OUTPUT}`, '--continue-on-collection-errors', ...args],
        env: { ...(inSrc && { PYTHONPATH: 'src' }), PYTHONDONTWRITEBYTECODE: '1', ...env },
        outputs: [OUTPUT],
        bailArgs: ['-x'],
      },
    },
    testFiles: [
      ...TEST_FOLDERS,
      '**/{test_*,*_test,conftest}.py',
      '**/{pytest,.pytest}.{ini,toml}',
      '**/{pyproject.toml,setup.cfg,tox.ini}',
      '{,src/}{pytest,sitecustomize,usercustomize}{,.py}',
    ],
    litter: [
      '__pycache__/',
      '.pytest_cache/',
      ...(/--cov\b/.test(MARKS.map(project.read).join() + args.join()) ? ['.coverage'] : []),
    ],
    share: project.ignored.filter((path) => /(^|\/)_?version\.py$|\.egg-info\/$/.test(path)),
    notes:
      tool && !interpreter[0]?.includes('/')
        ? [
            `There is no virtual environment here. Have ${tool} make one at .venv, and name .venv/bin/python in the command.`,
          ]
        : [],
  };
}
