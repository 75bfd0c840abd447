import { Document, isScalar, visit } from 'yaml';
import { findTestSide } from '../../change/test-side.js';
import type { Project } from '../../core/files/project.js';
import { matcher } from '../../core/globs.js';
import type { JsonObject } from '../../core/json.js';
import { label } from '../../core/text.js';
import { newestOf } from '../../packs/shipped.js';
import type { Command, Policy } from '../../policy/policy.js';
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

const ifAny = (list: string[]) => (list.length > 0 ? list : undefined);

function testSideOf(project: Project, suites: readonly Suite[]): Promise<string[]> {
  const conventions = distinct(suites.flatMap(({ runners }) => runners.map(({ testFiles }) => testFiles)));
  const isConventional = matcher(conventions);
  const others = project.paths.filter((path) => !isConventional(path));
  const named = distinct(suites.map(({ namedFiles }) => namedFiles)).filter(
    (pattern) => pattern.startsWith('**/') || others.some(matcher([pattern])),
  );
  return findTestSide(project, distinct([conventions, named]));
}

/** What a starter policy is made from. `init --check` mends this. */
export interface Draft {
  suites: readonly Suite[];
  /** The base is red, so only new failures count. */
  isRed?: boolean;
  /** Ignored files that trials need, and files that a run leaves, beyond those that the toolchains know. */
  share?: readonly string[];
  litter?: readonly string[];
}

/** The policy's keys, floors aside. */
export async function rulesOf(project: Project, { suites, share = [], litter = [] }: Draft): Promise<Policy> {
  const commandsOf = (kind: 'tests' | 'prepare' | 'plain'): Record<string, Command> =>
    Object.assign({}, ...suites.map((suite) => suite[kind]));
  const namesOf = (kind: 'tests' | 'prepare' | 'plain') => ifAny(Object.keys(commandsOf(kind)));
  const run = namesOf('tests');
  const exits = namesOf('plain');
  const needed = project.ignored.filter((path) => suites.some(({ toolchain }) => toolchain?.needed?.test(path)));
  const tests = run && {
    run,
    prepare: namesOf('prepare'),
    testFiles: await testSideOf(project, suites),
    share: ifAny([...needed, ...share]),
  };
  const usual = distinct(suites.map((suite) => litterOf(project, suite))).map((path) =>
    `**/${path.replace(/\/$/, '')}`.replace(/node_modules$/, 'node_modules/.{cache,vite,vite-temp}'),
  );
  return {
    commands: { ...commandsOf('prepare'), ...commandsOf('tests'), ...commandsOf('plain') },
    evidence: { ...(tests && { tests }), ...(exits && { commands: { run: exits } }) },
    audit: { allow: [...usual, ...litter] },
  };
}

/** `init` also adds these to a policy that has the floor core:tests/base-tests. */
export const FURTHER_FLOORS = {
  'core:tests/same-behaviour': 'Old and new code agree, wherever no test says that they should not.',
  'core:tests/not-gamed': 'The source does not just fit its tests.',
  'core:tests/strength': 'Edited tests notice what they noticed before.',
};

export async function starterPolicy(project: Project, draft: Draft): Promise<string> {
  const { commands, evidence = {}, audit } = await rulesOf(project, draft);
  const { tests, commands: exits } = evidence;
  const floor = (id: string, why: string) => `    - use: ${newestOf(id)} # ${why}\n`;
  const floors = [
    draft.isRed
      ? floor('core:tests/no-new-failures', 'Some tests failed already, so only new failures count.')
      : (tests || !exits) && floor('core:tests/passing', 'The tests pass.'),
    tests && floor('core:tests/base-tests', "The base's own tests still pass on the new code."),
    tests && floor('core:tests/proven', 'New code comes with tests that show it.'),
    ...Object.entries(tests ? FURTHER_FLOORS : {}).map(([id, why]) => floor(id, why)),
    exits && floor('core:commands/passing', 'Each plain command succeeds.'),
  ];
  const leftOut = draft.suites
    .flatMap((suite) => suite.leftOut ?? [])
    .map((step) => `# Left out, ${label(step, 300)}.\n`);
  const found = `# Agents name a command; they never write a command line.
${leftOut.join('')}${yamlOf({ commands })}
# The server runs these itself. testFiles is the test side: tests, their helpers and the runner's settings.
${yamlOf({ evidence })}
provenance: executed
`;
  return `# Gatewright reads this file from the default branch, so an edit takes effect once it is merged.
gates:
  floors: # Every evaluation must meet these. A caller can only tighten them.
${floors.filter(Boolean).join('')}
${tests || exits ? found : NO_TESTS}
# Tests need no protection. List here what no test guards, such as graders and gold labels.
protect: []

# What a run leaves behind. It is no part of a change.
${yamlOf({ audit })}`;
}

const NO_TESTS = `# Name your test command and your tests. Then add core:tests/base-tests and core:tests/proven to the floors.
# commands:
#   test: { argv: [./run-tests] }
# evidence:
#   tests: { run: [test], testFiles: [tests/**, run-tests] }
`;
