import { posix } from 'node:path';
import { parse as parseToml, stringify as stringifyToml } from 'smol-toml';
import { refuse } from '../core/errors.js';
import type { Project, ProjectFiles } from '../core/files/project.js';
import type { JsonObject } from '../core/json.js';
import { dig, own } from '../core/json.js';
import type { Dependencies, Toolchain } from './toolchain.js';
import { BARE_VERSION, identityIn, pinIn } from './toolchain.js';

// pip, and the other tools that install Python projects.

/** A file of TOML that the project may have. */
export function tomlIn({ read }: ProjectFiles, path: string): JsonObject {
  try {
    return parseToml(read(path), { integersAsBigInt: 'asNeeded' });
  } catch (error) {
    return refuse('document-invalid', `${path} is not valid TOML at line ${dig(error, 'line')}.`);
  }
}

/** A bare `python` beside a virtual environment lacks the project's packages. */
export function interpreterOf(project: Project): string {
  const local = ['.venv', 'venv', 'env', '.env']
    .flatMap((folder) => [`${folder}/bin/python`, `${folder}/Scripts/python.exe`])
    .find(project.has);
  return local ?? (process.platform === 'win32' ? 'python' : 'python3');
}

/** How to start Python with the project's packages: in an environment beside it, or else through the tool that keeps one. */
export function pythonOf(project: Project): string[] {
  const interpreter = interpreterOf(project);
  const tools = dig(tomlIn(project, 'pyproject.toml'), 'tool');
  const conda = /^name: *['"]?([\w.-]+)/m.exec(project.read('environment.yml'))?.[1];
  const manager = [
    project.has('uv.lock') && ['uv', 'run'],
    (project.has('poetry.lock') || dig(tools, 'poetry')) && ['poetry', 'run'],
    project.has('pdm.lock') && ['pdm', 'run'],
    project.has('Pipfile') && ['pipenv', 'run'],
    dig(tools, 'hatch', 'envs', 'default') && ['hatch', 'run'],
    conda && ['conda', 'run', '--no-capture-output', '-n', conda],
  ].find(Array.isArray);
  return manager && !interpreter.includes('/') ? [...manager, 'python'] : [interpreter];
}

/** How many words at the start of a command only find an environment's Python. They would not find it from a scratch tree. */
export const launcherLength = (argv: readonly string[]): number =>
  /^(uv|poetry|pdm|pipenv|hatch|conda|mamba|micromamba)$/.test(argv[0] ?? '') && argv[1] === 'run'
    ? argv.indexOf('python') + 1
    : 0;

const onPath = (folder = '') => [
  `export PATH=${folder}/bin:"$PATH"`,
  `if [ -n "$GITHUB_PATH" ]; then echo ${folder}/bin >> "$GITHUB_PATH"; fi`,
];

/** An environment at the place that the command names, with the project and whatever its tests ask for. */
function installFor(project: Project): string[] {
  const [manager = ''] = pythonOf(project);
  const sync = own(
    { uv: 'sync', poetry: 'install', pdm: 'install', pipenv: 'install --dev', hatch: 'env create' },
    manager,
  );
  if (sync)
    return [
      'python3 -m venv "$HOME/tools"',
      `"$HOME/tools/bin/pip" install ${manager}`,
      ...onPath('"$HOME/tools"'),
      `${manager} ${sync}`,
    ];
  const interpreter = interpreterOf(project);
  const folder = interpreter.includes('/') ? interpreter.split('/')[0] : '"$HOME/gatewright-venv"';
  const requirements = project.paths.filter((path) =>
    /^(requirements[\w-]*|(test|dev)-requirements|requirements\/(tests?|dev|base))\.txt$/.test(path),
  );
  const manifest = tomlIn(project, 'pyproject.toml');
  const forTests = (table: unknown) => Object.keys(Object(table)).find((name) => /^(tests?|testing|dev)$/.test(name));
  const extra = forTests(dig(manifest, 'project', 'optional-dependencies'));
  const group = forTests(manifest['dependency-groups']);
  const isPackage = manifest.project ?? dig(manifest, 'tool', 'poetry') ?? project.has('setup.py');
  const wanted = [
    ...(isPackage ? [`-e ${extra ? `'.[${extra}]'` : '.'}`] : []),
    ...(group ? [`--group ${group}`] : []),
    ...requirements.map((path) => `-r ${path}`),
  ];
  return [
    `python3 -m venv ${folder}`,
    `${folder}/bin/python -m pip install --upgrade pip`,
    [`${folder}/bin/python -m pip install pytest`, ...wanted].join(' '),
    ...(interpreter.includes('/') ? [] : onPath(folder)),
  ];
}

/** A name, its extras and its versions (PEP 508). One with a marker or a URL may not apply here. */
const REQUIREMENT = /^([A-Za-z0-9][\w.-]*) *(?:\[[^\]]*\])? *\(?((?:[<>=!~]=*[ \w.*+!,]*)*)\)? *(?:\\|#.*)?$/;
const normalName = (name: string) => name.toLowerCase().replace(/[-_.]+/g, '-');

const dependencies: Dependencies = {
  requiredBy(path, text) {
    const name = posix.basename(path);
    const listed = name === 'pyproject.toml' ? dig(parseToml(text), 'project', 'dependencies') : [];
    const lines =
      name === 'requirements.txt' && !/(^|\/)docs?\//.test(path) ? text.split(/\r?\n/) : [listed ?? []].flat();
    const found = lines.map((line) => REQUIREMENT.exec(String(line).trim())).filter((match) => match !== null);
    return new Map(found.map(([, wanted = '', range = '']) => [normalName(wanted), range.trim()]));
  },
  async unmet(name, range, _, { entries }) {
    const { satisfies } = await import('@renovatebot/pep440');
    const records = entries.map((entry) =>
      /^(.+?)(?:-(\d[^-]*))?(?:-py[\d.]+)?\.(?:(?:dist|egg)-info|egg-link)$/.exec(entry),
    );
    const record = records.find((match) => normalName(match?.[1] ?? '') === name);
    if (!record) return entries.length > 0 ? 'none is installed' : undefined;
    const [, , version] = record;
    return !range || !version || satisfies(version, range, { prereleases: true })
      ? undefined
      : `${version} is installed`;
  },
};

export const pip: Toolchain = {
  name: 'pip',
  manifests: [
    {
      file: /^pyproject\.toml$/,
      parse: (text) => parseToml(text),
      identity: (document) => identityIn(document.project ?? dig(document, 'tool', 'poetry')),
      shared: {
        testSettings: () => [
          ['tool', 'pytest'],
          ['project', 'entry-points', 'pytest11'],
        ],
        print: stringifyToml,
      },
    },
    {
      file: /^setup\.cfg$/,
      // Each section is kept as its text, since only whole sections change sides.
      parse: (text) =>
        Object.fromEntries(
          text.split(/^(?=\[)/m).map((section) => [/^\[(.*?)\]/.exec(section)?.[1] ?? '', section.trimEnd()]),
        ),
      shared: {
        testSettings: () => [['tool:pytest']],
        print: (document) => `${Object.values(document).join('\n\n')}\n`,
      },
    },
    { file: /^setup\.py$/ },
  ],
  locks: /(^|\/)(Pipfile|(requirements|constraints)[\w./-]*\.(txt|in))$/,
  installs: { '.venv': [], venv: ['pyvenv.cfg'], env: ['pyvenv.cfg'] },
  caches: ['site-packages', '.tox', '.nox', '__pycache__', '.pytest_cache', '.mypy_cache', '.ruff_cache'],
  homes: { PYENV_ROOT: '.pyenv', PYTHONUSERBASE: '.local', UV_PYTHON_INSTALL_DIR: '.local/share/uv/python' },
  // uv would install the scratch tree into the environment that it shares.
  variables: ({ builds }) => ({ PYTHONDONTWRITEBYTECODE: '1', UV_NO_SYNC: '1', UV_CACHE_DIR: builds }),
  dependencies,
  litter: () => ['__pycache__/', '.pytest_cache/', '*.egg-info/'],
  needed: /(^|\/)_?version\.py$|\.egg-info\/$/,
  ci: (project) => ({
    install: installFor(project),
    packages: ['python3-venv'],
    pin: pinIn(project, 'python', { '.python-version': BARE_VERSION, '.tool-versions': /^python +(\S+)/m }),
  }),
};

const NOT_A_PACKAGE = /^(tests?|testing|docs?|examples?|scripts|tools|setup|conftest|noxfile|test_.*)$/;

/** A project's own Python packages and modules, by name, each with the folder that holds it. */
export function pythonPackages(paths: readonly string[]): Map<string, string> {
  const isManifest = (path: string) => pip.manifests.some(({ file }) => file.test(posix.basename(path)));
  const projects = new Set(['.', ...paths.filter(isManifest).map(posix.dirname)]);
  const holders = new Set(
    [...projects].flatMap((folder) => [folder, posix.join(folder, 'src'), posix.join(folder, 'lib')]),
  );
  const packages = new Map<string, string>();
  for (const path of paths.filter((one) => one.endsWith('.py'))) {
    const module = path.replace(/(\/__init__)?\.py$/, '');
    const name = posix.basename(module);
    if (holders.has(posix.dirname(module)) && !NOT_A_PACKAGE.test(name)) packages.set(name, posix.dirname(module));
  }
  return packages;
}
