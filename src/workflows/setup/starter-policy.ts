import { Document, isScalar, visit } from 'yaml';
import { findTestSide } from '../../change/test-side.js';
import type { Project } from '../../core/files/project.js';
import { matcher } from '../../core/globs.js';
import type { JsonObject } from '../../core/json.js';
import { newestOf } from '../../packs/shipped.js';
import type { Command } from '../../policy/policy.js';
import { litterOf } from '../../runners/proposing/suites.js';
import type { Suite } from '../../runners/runner.js';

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

function testSideOf(project: Project, suites: readonly Suite[]): Promise<string[]> {
  const conventions = distinct(suites.flatMap(({ runners }) => runners.map(({ testFiles }) => testFiles)));
  const isConventional = matcher(conventions);
  const others = project.paths.filter((path) => !isConventional(path));
  const named = distinct(suites.map(({ namedFiles }) => namedFiles)).filter((pattern) =>
    others.some(matcher([pattern])),
  );
  return findTestSide(project, [...conventions, ...named]);
}

export async function starterPolicy(project: Project, suites: readonly Suite[]): Promise<string> {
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
      testFiles: await testSideOf(project, suites),
      share: ifAny(project.ignored.filter((path) => suites.some(({ toolchain }) => toolchain.needed?.test(path)))),
    },
    commands: exits && { run: exits },
  };
  const litter = distinct(suites.map((suite) => litterOf(project, suite))).map((path) =>
    `**/${path.replace(/\/$/, '')}`.replace(/node_modules$/, 'node_modules/.{cache,vite,vite-temp}'),
  );
  const found = `# Agents name a command; they never write a command line.
${yamlOf({ commands: { ...prepare, ...tests, ...plain } })}
# The server runs these itself. testFiles is the test side: tests, their helpers and the runner's settings.
${yamlOf({ evidence })}
provenance: executed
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
