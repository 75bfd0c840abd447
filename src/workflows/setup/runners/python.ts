import { namedForPytest } from './named-files.js';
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
const DOCTESTS = '--doctest-modules';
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

/** An environment at the place that the command names, with the project and whatever its tests ask for. */
function pythonInstall(project: Project, [interpreter = '']: readonly string[]): string[] {
  const folder = interpreter.includes('/') ? interpreter.split('/')[0] : '"$HOME/gatewright-venv"';
  const requirements = project.paths.filter((path) =>
    /^(requirements[\w-]*|(test|dev)-requirements|requirements\/(tests?|dev|base))\.txt$/.test(path),
  );
  const manifest = project.read('pyproject.toml');
  const listedIn = (table: string) =>
    new RegExp(String.raw`^\[${table}\](?:(?!^\[)[\s\S])*?^(tests?|testing|dev) *=`, 'm').exec(manifest)?.[1];
  const extra = listedIn('project.optional-dependencies');
  const group = listedIn('dependency-groups');
  const wanted = [
    ...(/^\[(project|tool\.poetry)\]/m.test(manifest) || project.has('setup.py')
      ? [`-e ${extra ? `'.[${extra}]'` : '.'}`]
      : []),
    ...(group ? [`--group ${group}`] : []),
    ...requirements.map((path) => `-r ${path}`),
  ];
  return [
    `python3 -m venv ${folder}`,
    `${folder}/bin/python -m pip install --upgrade pip`,
    [`${folder}/bin/python -m pip install pytest`, ...wanted].join(' '),
    ...(interpreter.includes('/')
      ? []
      : [
          `export PATH=${folder}/bin:"$PATH"`,
          `if [ -n "$GITHUB_PATH" ]; then echo ${folder}/bin >> "$GITHUB_PATH"; fi`,
        ]),
  ];
}

/** Doctests need their paths too, which another tool's settings give in its own terms. */
function doctestNotes(project: Project, args: readonly string[]): string[] {
  const isOn =
    args.includes(DOCTESTS) ||
    MARKS.some((path) => /addopts[^=]*=\s*(\[[^\]]*|.*(\n[ \t]+.*)*)--doctest-modules/.test(project.read(path)));
  const others = ['tox.ini', 'noxfile.py', ...project.paths.filter((path) => path.startsWith('.github/workflows/'))];
  const user = others.find((path) => project.read(path).includes(DOCTESTS));
  return user && !isOn
    ? [
        `${user} runs doctests, and the policy's command does not. To gate them, add ${DOCTESTS} and the folders to test to its argv.`,
      ]
    : [];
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
    install: pythonInstall(project, interpreter),
    packages: ['python3-venv'],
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
      '**/{test_*,*_test,tests,conftest}.py',
      '**/{pytest,.pytest}.{ini,toml}',
      '**/{pyproject.toml,setup.cfg,tox.ini}',
      '{,src/}{pytest,sitecustomize,usercustomize}{,.py}',
    ],
    namedFiles: namedForPytest(project, MARKS),
    litter: [
      '__pycache__/',
      '.pytest_cache/',
      '*.egg-info/',
      ...(/--cov\b/.test(MARKS.map(project.read).join() + args.join()) ? ['.coverage'] : []),
    ],
    share: project.ignored.filter((path) => /(^|\/)_?version\.py$|\.egg-info\/$/.test(path)),
    notes: [
      ...(tool && !interpreter[0]?.includes('/')
        ? [
            `There is no virtual environment here. Have ${tool} make one at .venv, and name .venv/bin/python in the command.`,
          ]
        : []),
      ...doctestNotes(project, args),
    ],
  };
}
