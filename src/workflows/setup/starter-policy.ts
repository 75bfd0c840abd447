import { Document, isScalar, visit } from 'yaml';
import { matcher } from '../../core/globs.js';
import type { JsonObject } from '../../core/json.js';
import { own } from '../../core/json.js';
import { findTestSide } from '../../experiments/test-side.js';
import { newestOf } from '../../packs/shipped.js';
import type { Command } from '../../policy/policy.js';
import { cargoSuite, dotnetSuite, goSuite, gradleSuite, mavenSuite } from './runners/compiled.js';
import { nodeSuite } from './runners/node.js';
import { pythonSuite } from './runners/python.js';
import type { Project, Suite } from './runners/suite.js';

const FINDERS = [nodeSuite, pythonSuite, goSuite, mavenSuite, gradleSuite, cargoSuite, dotnetSuite];

/** A manifest that is there only for a tool has no tests, and its runner would fail for finding none. */
export function suitesOf(project: Project): Suite[] {
  const found = FINDERS.flatMap((find) => find(project) ?? []);
  const extensions: Record<string, RegExp> = { pytest: /\.py$/, node: /\.[cm]?[jt]s$/ };
  const hasTests = ({ runners, testFiles }: Suite) => {
    const isTestFile = matcher(testFiles);
    const code = own(extensions, runners.join());
    return runners.length > 0 && (!code || project.paths.some((path) => code.test(path) && isTestFile(path)));
  };
  return found.some(hasTests) && found.length > 1 ? found.filter(hasTests) : found;
}

/** YAML with each short list on one line. */
function yamlOf(value: JsonObject): string {
  const document = new Document(value, { aliasDuplicateObjects: false });
  visit(document, {
    Seq(_, list) {
      list.flow = list.items.every(isScalar) && list.items.join('", "').length < 58;
    },
  });
  return document.toString({ flowCollectionPadding: false, lineWidth: 118 });
}

const distinct = (lists: readonly (readonly string[] | undefined)[]) => [
  ...new Set(lists.flatMap((list) => list ?? [])),
];

function testSideOf(project: Project, suites: readonly Suite[]): string[] {
  const conventions = distinct(suites.map(({ testFiles }) => testFiles));
  const isConventional = matcher(conventions);
  const others = project.paths.filter((path) => !isConventional(path));
  const named = distinct(suites.map(({ namedFiles }) => namedFiles)).filter((pattern) =>
    others.some(matcher([pattern])),
  );
  return findTestSide(project, [...conventions, ...named]);
}

export function starterPolicy(project: Project, suites: readonly Suite[]): string {
  const commandsOf = (kind: 'tests' | 'prepare' | 'plain'): Record<string, Command> =>
    Object.assign({}, ...suites.map((suite) => suite[kind]));
  const tests = commandsOf('tests');
  const prepare = commandsOf('prepare');
  const plain = commandsOf('plain');
  const ifAny = (list: string[]) => (list.length > 0 ? list : undefined);
  const run = ifAny(Object.keys(tests));
  const exits = ifAny(Object.keys(plain));
  const floor = (id: string, why: string) => `    - use: ${newestOf(id)} # ${why}\n`;
  const floors = [
    (run || !exits) && floor('core:tests/passing', 'The tests pass.'),
    run && floor('core:tests/base-tests', "The base's own tests still pass on the new code."),
    run && floor('core:tests/proven', 'A fix or a feature comes with a test that shows it.'),
    exits && floor('core:commands/passing', 'Each plain command succeeds.'),
  ];
  const evidence = {
    tests: run && {
      run,
      prepare: ifAny(Object.keys(prepare)),
      testFiles: testSideOf(project, suites),
      share: ifAny(distinct(suites.map(({ share }) => share))),
    },
    commands: exits && { run: exits },
  };
  const litter = distinct(suites.map((suite) => suite.litter)).map((path) =>
    `**/${path.replace(/\/$/, '')}`.replace(/node_modules$/, 'node_modules/.{cache,vite,vite-temp}'),
  );
  const found = `# Agents name a command; they never write a command line.
${yamlOf({ commands: { ...prepare, ...tests, ...plain } })}
# The server runs these itself. testFiles is the test side: tests, their helpers and the runner's settings.
${yamlOf({ evidence })}
provenance: executed

# New work must prove itself only when its intent is known. To read that from
# commit subjects such as "fix: …", as CI needs, uncomment the next line.
# intent: commits
`;
  return `# Gatewright reads this file from the default branch, so an edit takes effect once it is merged.
gates:
  floors: # Every evaluation must meet these. A caller can only tighten them.
${floors.filter(Boolean).join('')}
${run || exits ? found : UNKNOWN_RUNNER}
# Tests need no protection. List here what no test guards, such as graders and gold labels.
protect: []

# What a run leaves behind. It is no part of a change.
${yamlOf({ audit: { allow: litter } })}`;
}

const UNKNOWN_RUNNER = `# Name your test command and its result file. Then add core:tests/base-tests and core:tests/proven to the floors.
# commands:
#   test: { argv: [make, test], outputs: [reports/junit.xml] }
# evidence:
#   tests: { run: [test], testFiles: [tests/**] }
`;
