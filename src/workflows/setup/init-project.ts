import { join } from 'node:path';
import { codeOf, refuse } from '../../core/errors.js';
import { dig } from '../../core/json.js';
import { LIMITS } from '../../core/limits.js';
import { parseBytes } from '../../host/documents.js';
import { createFile, readBounded, realPath, statOf } from '../../host/files.js';
import { findPaths } from '../../host/find-files.js';
import { installedPath } from '../../host/installation.js';
import { within } from '../../host/paths.js';
import { newestOf } from '../../packs/shipped.js';
import { POLICY_FILE } from '../../policy/policy.js';

interface Runner {
  name: string;
  argv: string[];
  outputs: string[];
  protect: string[];
  /** Lines for .gitignore, so that a run does not change the source. */
  ignore: string[];
  note?: string;
}

const JUNIT = 'reports/junit.xml';

function npmRunner(root: string): Runner {
  const manifest = parseBytes(
    readBounded(join(root, 'package.json'), 'package.json', LIMITS.documentBytes),
    'package.json',
  );
  const uses = (name: string) =>
    (dig(manifest, 'devDependencies', name) ?? dig(manifest, 'dependencies', name)) !== undefined;
  // The runner is called directly, so that editing a script in package.json cannot replace it.
  const common = { outputs: [JUNIT], ignore: ['reports/', 'node_modules/'] };
  if (uses('vitest'))
    return {
      ...common,
      name: 'vitest',
      argv: ['npx', '--no', '--', 'vitest', 'run', '--reporter=junit', `--outputFile=${JUNIT}`],
      protect: ['vitest.config.*', 'vitest.workspace.*', 'vite.config.*', '.npmrc'],
    };
  if (uses('jest')) {
    // Jest refuses to have two configurations, so only a file of its own keeps it from reading one in package.json.
    const configured = findPaths({ root }, ['jest.config.*']).length > 0;
    const protect = ['jest.config.*', '.npmrc', ...(configured ? [] : ['package.json'])];
    return {
      name: 'jest',
      argv: ['npx', '--no', '--', 'jest', '--reporters=default', '--reporters=jest-junit'],
      outputs: ['junit.xml'],
      ignore: ['/junit.xml', 'node_modules/'],
      protect,
      note: 'needs the jest-junit package',
    };
  }
  if (uses('mocha')) {
    const inManifest = dig(manifest, 'mocha') !== undefined;
    const flags = ['--reporter=xunit', `--reporter-option=output=${JUNIT}`, ...(inManifest ? [] : ['--no-package'])];
    return {
      ...common,
      name: 'mocha',
      argv: ['npx', '--no', '--', 'mocha', ...flags],
      protect: ['.mocharc.*', '.npmrc', ...(inManifest ? ['package.json'] : [])],
    };
  }
  return {
    name: 'node',
    argv: ['node', '--test', '--test-reporter=junit', '--test-reporter-destination=junit.xml'],
    outputs: ['junit.xml'],
    ignore: ['/junit.xml', 'node_modules/'],
    protect: ['node.config.json', '.npmrc'],
  };
}

const PROJECTS: { marks: string[]; runner(root: string): Runner }[] = [
  { marks: ['package.json'], runner: npmRunner },
  {
    marks: ['pyproject.toml', 'pytest.ini', 'setup.py', 'setup.cfg', 'tox.ini', 'requirements.txt', 'conftest.py'],
    runner: () => ({
      name: 'pytest',
      argv: ['python3', '-m', 'pytest', '--junitxml=reports/pytest.xml'],
      outputs: ['reports/pytest.xml'],
      ignore: ['reports/', '__pycache__/', '.pytest_cache/'],
      protect: [
        'pytest.ini',
        '.pytest.ini',
        'pytest.toml',
        '.pytest.toml',
        'pyproject.toml',
        'setup.cfg',
        'tox.ini',
        '**/conftest.py',
        '!**/site-packages/**',
      ],
    }),
  },
  {
    marks: ['go.mod'],
    runner: () => ({
      name: 'go',
      argv: ['gotestsum', '--junitfile', 'reports/go.xml', '--', '-count=1', './...'],
      outputs: ['reports/go.xml'],
      ignore: ['reports/'],
      protect: ['go.work'],
      note: 'needs gotestsum',
    }),
  },
  {
    marks: ['pom.xml'],
    runner: () => ({
      name: 'maven',
      argv: ['mvn', '-B', 'test'],
      outputs: ['**/target/surefire-reports/TEST-*.xml'],
      ignore: ['target/'],
      protect: ['pom.xml', '*/pom.xml', '.mvn'],
    }),
  },
  {
    marks: ['Cargo.toml'],
    runner: () => ({
      name: 'cargo',
      argv: ['cargo', 'nextest', 'run'],
      outputs: ['target/nextest/default/junit.xml'],
      ignore: ['target/'],
      protect: ['.config/nextest.toml', '.cargo'],
      note: 'needs cargo-nextest, and path = "junit.xml" under [profile.default.junit] in .config/nextest.toml',
    }),
  },
];

const list = (values: readonly string[]) =>
  `[${values.map((value) => (/^[\w./][\w./=-]*$/.test(value) ? value : JSON.stringify(value))).join(', ')}]`;

function starterPolicy(runners: readonly Runner[]): string {
  const commands = runners.flatMap(({ name, argv, outputs, note }) => [
    `  ${name}:${note ? ` # ${note}` : ''}`,
    `    argv: ${list(argv)}`,
    `    outputs: ${list(outputs)}`,
    '    timeoutSeconds: 600',
  ]);
  const found = runners.length > 0;
  return `# Gatewright reads this file from the default branch, so an edit takes effect once it is merged.

gates:
  floors: # Every evaluation must meet these. A caller can only tighten them.
    - use: ${newestOf('core:tests/passing')}
    # - use: ${newestOf('core:tests/no-regression')} # needs evidence.tests.baseline
    # - use: ${newestOf('core:evals/pass-rate')}
    #   parameters: { minPassRateBps: 9000 }

# Changing one of these rolls back until a person approves. Add graders and gold labels.
protect: ${list([...new Set(runners.flatMap(({ protect }) => protect))])}

# Agents name a command; they never write a command line.
${found ? ['commands:', ...commands].join('\n') : `# commands:\n#   test: { argv: [make, test], outputs: [${JUNIT}] }`}

# With this, \`evaluate_gates {}\` runs the tests itself and accepts no other test results.
${found ? `evidence:\n  tests: { run: ${list(runners.map(({ name }) => name))} }\n\nprovenance: executed` : '# evidence:\n#   tests: { run: [test] }'}

# Paths that may change without being declared in a change audit.
audit:
  allow: ${list(['**/__pycache__', '.pytest_cache', 'node_modules/.vite', 'node_modules/.vite-temp', 'node_modules/.cache', ...(runners.some(({ ignore }) => ignore.includes('target/')) ? ['**/target'] : [])])}
`;
}

const json = (value: unknown) => `${JSON.stringify(value, null, 2)}\n`;

const CLIENTS = {
  claude: (args: string[]) => ['.mcp.json', json({ mcpServers: { gatewright: { command: 'node', args } } })],
  cursor: (args: string[]) => ['.cursor/mcp.json', json({ mcpServers: { gatewright: { command: 'node', args } } })],
  vscode: (args: string[]) => [
    '.vscode/mcp.json',
    json({ servers: { gatewright: { type: 'stdio', command: 'node', args } } }),
  ],
  codex: (args: string[]) => [
    '.codex/config.toml',
    `[mcp_servers.gatewright]\ncommand = "node"\nargs = ${JSON.stringify(args)}\n`,
  ],
} satisfies Record<string, (args: string[]) => [path: string, content: string]>;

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

/** Writes a starter policy and a client's configuration. A file that exists is left as it is. */
export function initProject(folder: string, client: keyof typeof CLIENTS | undefined) {
  const root = realPath(folder);
  if (!statOf(root)?.isDirectory()) refuse('root-invalid', '--root is not a folder.');
  const runners = PROJECTS.filter(({ marks }) => marks.some((mark) => statOf(join(root, mark)))).map(({ runner }) =>
    runner(root),
  );
  const files: (readonly [string, string])[] = [[POLICY_FILE, starterPolicy(runners)]];
  if (client)
    files.push(CLIENTS[client]([installedPath('dist', 'main.js'), 'serve', '--root', root, '--allow-commands']));
  const kept = files.filter(
    ([path]) => statOf(join(root, path)) || within(root, realPath(join(root, path))) === undefined,
  );
  const written = files.filter((file) => !kept.includes(file));
  for (const [path, content] of written) create(root, path, content);
  const ignored = statOf(join(root, '.gitignore'))?.isFile()
    ? readBounded(join(root, '.gitignore'), '.gitignore', LIMITS.documentBytes).toString()
    : '';
  const ignore = [...new Set(runners.flatMap((runner) => runner.ignore))].filter(
    (line) => !ignored.split('\n').map(unanchored).includes(unanchored(line)),
  );
  return {
    found: runners.map(({ name }) => name),
    written: written.map(([path]) => path),
    kept: kept.map(([path]) => path),
    next: [
      ...(runners.length === 0 ? [`No test runner was recognised. Fill in "commands" in ${POLICY_FILE}.`] : []),
      ...runners.flatMap(({ name, note }) => (note ? [`The command "${name}" ${note}.`] : [])),
      ...(ignore.length > 0 ? [`Add to .gitignore: ${ignore.join(' ')}`] : []),
      kept.some(([path]) => path === POLICY_FILE)
        ? `${POLICY_FILE} was already there. It is in effect once it is committed on the default branch.`
        : `Commit ${POLICY_FILE} and push it to the default branch. Until then, try it with: gatewright evaluate --policy ${POLICY_FILE}`,
      ...kept
        .filter(([path]) => path !== POLICY_FILE)
        .map(([path, content]) => `${path} exists, so add this to it yourself: ${content.replace(/\s+/g, ' ')}`),
      ...(client
        ? [`${files[1]?.[0]} holds paths of this machine, so do not commit it: add it to .gitignore.`]
        : ['Add --client claude, cursor, vscode or codex to write the configuration of your agent.']),
    ],
  };
}
