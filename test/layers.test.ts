import { readdirSync, readFileSync } from 'node:fs';
import { posix, sep } from 'node:path';
import { expect, test } from 'vitest';

/** A part may import those of later layers. Parts of one layer do not import each other. */
const LAYERS = [
  ['main', 'qa-gate', 'index'],
  ['cli'],
  ['mcp', 'tools'],
  ['render'],
  ['workflows'],
  ['lab'],
  ['workspace'],
  ['store'],
  ['host'],
  ['experiments'],
  ['runners'],
  ['evidence'],
  ['change'],
  ['toolchains'],
  ['languages'],
  ['sensitivity', 'execution-package', 'change-audit', 'qualification'],
  ['verdict'],
  ['policy'],
  ['gates'],
  ['packs'],
  ['stats', 'integrity'],
  ['core'],
];

const partOf = (path) => /^(?:src\/)?([\w-]+)/.exec(path)[1];
const layerOf = (part) => LAYERS.findIndex((layer) => layer.includes(part));
const isPure = (part) => layerOf(part) >= layerOf('experiments');

const files = ['src', 'tools']
  .flatMap((top) => readdirSync(top, { recursive: true }).map((name) => posix.join(top, ...name.split(sep))))
  .filter((path) => /(?<!\.d)\.ts$/.test(path))
  .map((path) => ({ path, part: partOf(path), text: readFileSync(path, 'utf8') }));

/** Static, dynamic and type imports alike. */
const imports = files.flatMap(({ path, part, text }) =>
  [...text.matchAll(/\b(?:from |import\(\s*|import )'([\w@./:-]+)'/g)].map(([, name]) => ({ path, part, name })),
);
const importersOf = (pattern) => imports.filter(({ name }) => pattern.test(name));
const distinct = (list, key) => [...new Set(list.map((one) => one[key]))];
const edges = importersOf(/^\..*\.js$/).map(({ path, name }) => [
  path,
  posix.join(path, '..', name).replace(/\.js$/, '.ts'),
]);

/** Some cycle of a graph, as the nodes along it. */
function cycleIn(pairs) {
  const done = new Set();
  const visit = (node, trail) => {
    if (trail.includes(node)) return [...trail.slice(trail.indexOf(node)), node];
    if (done.has(node)) return undefined;
    for (const [, next] of pairs.filter(([from]) => from === node)) {
      const cycle = visit(next, [...trail, node]);
      if (cycle) return cycle;
    }
    done.add(node);
  };
  return pairs.map(([from]) => visit(from, [])).find(Boolean);
}

test('imports run one way', () => {
  expect(distinct(files, 'part').sort()).toEqual(LAYERS.flat().sort());
  const backwards = edges.filter(
    ([from, to]) => partOf(from) !== partOf(to) && layerOf(partOf(to)) <= layerOf(partOf(from)),
  );
  expect(backwards).toEqual([]);
});

test('no file imports itself, however indirectly', () => {
  expect(
    cycleIn([
      ['a', 'b'],
      ['b', 'c'],
      ['c', 'b'],
    ]),
  ).toEqual(['b', 'c', 'b']);
  expect(cycleIn(edges)).toBeUndefined();
});

test('the subfolders of a part form no cycle', () => {
  const folderOf = (path) => /^src\/[\w-]+\/[\w-]+(?=\/)/.exec(path)?.[0];
  const between = edges.map((edge) => edge.map(folderOf)).filter(([from, to]) => from && to && from !== to);
  expect(between.length).toBeGreaterThan(0);
  expect(cycleIn(between)).toBeUndefined();
});

test('no folder but that of a table holds more than 16 files', () => {
  const folders = files.map(({ path }) => posix.dirname(path));
  const crowded = [...new Set(folders)].filter((folder) => folders.filter((one) => one === folder).length > 16);
  expect(crowded.filter((folder) => !/(readers|experiments|runners)$/.test(folder))).toEqual([]);
});

test.each([
  ['the MCP SDK', /^@modelcontextprotocol\//, 'part', ['mcp']],
  ['the tools', /\/tools\//, 'path', ['src/main.ts']],
  ['child processes', /^(node:)?child_process$/, 'path', ['src/host/processes/process.ts']],
  ['the parser', /^web-tree-sitter$/, 'path', ['src/languages/parser.ts']],
  ['the database driver', /^pg$/, 'path', ['src/store/postgres-schema.ts', 'src/store/postgres-store.ts']],
])('%s are imported in one place', (_, pattern, key, places) => {
  expect(distinct(importersOf(pattern), key)).toEqual(places);
});

test('engines, readers and workflows open nothing, and engines have no clock, randomness or environment', () => {
  const world = importersOf(/^(node:)?(fs|child_process|net|https?|os|worker_threads)(\/|$)/);
  expect(world.filter(({ part }) => isPure(part) || ['workflows', 'render'].includes(part))).toEqual([]);
  const impure = /Date\.now\(|new Date\(\)|performance\.now|Math\.random|randomUUID|randomBytes|process\.env/;
  expect(
    distinct(
      files.filter(({ part, text }) => isPure(part) && impure.test(text)),
      'path',
    ),
  ).toEqual([]);
});

test('findings come from the catalogue, and a provider is named by id only in its own file', () => {
  const having = (pattern) =>
    distinct(
      files.filter(({ text }) => pattern.test(text)),
      'path',
    );
  expect(having(/needsHuman: (true|approvable)/)).toEqual(['src/verdict/finding.ts']);
  expect(
    having(/'(tests|coverage|findings|evals|heldout)\/v1'/).filter(
      (path) => !path.startsWith('src/evidence/providers/'),
    ),
  ).toEqual(['src/policy/policy.ts']);
});

test('no names are paired with their values by position', () => {
  expect(files.filter(({ text }) => /\[[\w.]+(, [\w.]+)+\] = \[/.test(text)).map(({ path }) => path)).toEqual([]);
});
