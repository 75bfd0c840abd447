import { readdirSync, readFileSync } from 'node:fs';
import { posix, sep } from 'node:path';
import { expect, test } from 'vitest';

const ENGINES = ['sensitivity', 'execution-package', 'change-audit', 'qualification', 'gates'];
/** A part may import those of later layers. */
const LAYERS = [
  ['main', 'qa-gate', 'index'],
  ['tools', 'mcp', 'cli'],
  ['render'],
  ['workflows'],
  ['host', 'evidence'],
  ENGINES,
  ['stats', 'integrity'],
  ['core'],
];
const SIDEWAYS = ['cli > mcp', 'host > evidence', ...ENGINES.map((engine) => `${engine} > gates`)];
const PURE = [...ENGINES, 'stats', 'integrity', 'core'];

const partOf = (path) => /^(?:src\/)?([\w-]+)/.exec(path)[1];
const layerOf = (part) => LAYERS.findIndex((layer) => layer.includes(part));
const files = ['src', 'tools']
  .flatMap((top) => readdirSync(top, { recursive: true }).map((name) => posix.join(top, ...name.split(sep))))
  .filter((path) => path.endsWith('.ts'))
  .map((path) => ({ path, part: partOf(path), text: readFileSync(path, 'utf8') }));
const imports = files.flatMap(({ path, part, text }) =>
  [...text.matchAll(/\b(?:from |import\(\s*|import )'([\w@./:-]+)'/g)].map(([, name]) => ({ path, part, name })),
);
const importersOf = (pattern) => imports.filter(({ name }) => pattern.test(name));
const distinct = (list, key) => [...new Set(list.map((one) => one[key]))];

test('imports run one way', () => {
  expect(distinct(files, 'part').sort()).toEqual(LAYERS.flat().sort());
  const backwards = importersOf(/^\..*\.js$/).filter(({ path, part, name }) => {
    const target = partOf(posix.join(path, '..', name));
    return target !== part && layerOf(target) <= layerOf(part) && !SIDEWAYS.includes(`${part} > ${target}`);
  });
  expect(backwards).toEqual([]);
});

test.each([
  ['the MCP SDK', /^@modelcontextprotocol\//, 'part', ['mcp']],
  ['the tools', /\/tools\//, 'path', ['src/main.ts']],
  ['child processes', /^(node:)?child_process$/, 'path', ['src/host/process.ts']],
  ['the database driver', /^pg$/, 'path', ['src/host/postgres-store.ts']],
])('%s are imported in one place', (_, pattern, key, places) => {
  expect(distinct(importersOf(pattern), key)).toEqual(places);
});

test('engines, readers and workflows open nothing, and engines have no clock, randomness or environment', () => {
  const world = importersOf(/^(node:)?(fs|child_process|net|https?|os|worker_threads)(\/|$)/);
  expect(world.filter(({ part }) => [...PURE, 'evidence', 'workflows', 'render'].includes(part))).toEqual([]);
  const impure = /Date\.now\(|new Date\(\)|performance\.now|Math\.random|randomUUID|randomBytes|process\.env/;
  expect(
    distinct(
      files.filter(({ part, text }) => PURE.includes(part) && impure.test(text)),
      'path',
    ),
  ).toEqual([]);
});
