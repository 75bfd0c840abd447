import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { transformSync } from 'esbuild';
import { expect, test } from 'vitest';
import { diffOf } from '../../src/change/file-diff.js';
import { probesOf } from '../../src/change/probes.js';
import { addedSilencers } from '../../src/change/silencers.js';
import { NOTES_FILE } from '../../src/languages/language.js';
import { lacks } from '../support/processes.js';
import { scratch } from '../support/project.js';

const applied = (probe, notes) => probe.apply().replaceAll(NOTES_FILE, notes);
const probesIn = async (path, after, before = '') => (await probesOf([diffOf(path, before, after)], [])).probes;

test.each(['3', '0', "'text'", "''", 'true', 'false', '[1, 2]', '({ total: 5 })', '7n'])(
  'a probe of the JavaScript value %s gives another of its type',
  async (value) => {
    const [probe] = await probesIn('a.js', `function f() {\n  return ${value};\n}`);
    const marker = join(scratch(), 'marker');
    const right = new Function(`return ${value}`)();
    const wrong = new Function('globalThis', `${applied(probe, marker)}; return f();`)({ process });
    expect(wrong).not.toEqual(right);
    expect([typeof wrong, Array.isArray(wrong), readFileSync(marker, 'utf8')]).toEqual([
      typeof right,
      Array.isArray(right),
      'a',
    ]);
  },
);

test.skipIf(lacks('python3')).each(['3', '0.5', '"text"', 'True', '[1]', '1, "a"', '{"a": 1}'])(
  'a probe of the Python value %s gives another of its type',
  async (value) => {
    const [probe] = await probesIn('a.py', `def f():\n    return ${value}\n`);
    const script = `${applied(probe, join(scratch(), 'marker'))}\nright = (${value})\nprint(f() != right and type(f()) is type(right))`;
    expect(spawnSync('python3', ['-c', script], { encoding: 'utf8' }).stdout).toBe('True\n');
  },
);

test('probes of TSX still parse', async () => {
  const text =
    'export const width = (n: number): number => n * 2;\nexport function View<T,>({ items }: { items: T[] }) {\n  if (items.length === 0) return null;\n  return <ul>{items.length > 1 ? "many" : "one"}</ul>;\n}\n';
  const probes = await probesIn('view.tsx', text);
  expect(probes.map(({ code }) => code).sort()).toEqual(['items.length === 0', 'items.length > 1', 'n * 2']);
  for (const probe of probes) {
    expect(transformSync(probe.apply(), { loader: 'tsx' }).code).toContain('View');
  }
});

test('only what changed is probed: not a string, a comment or code that was reformatted', async () => {
  const before = "function f(a) {\n  return g(a, 'x');\n}\n";
  expect(
    await probesIn(
      'a.js',
      'function f(a) {\n  // return 1;\n  const s = "if (a) return 2";\n  return g(\n    a,\n    "x",\n  );\n}\n',
      before,
    ),
  ).toEqual([]);
});

test.each([
  ['a.ts', '// @ts-ignore'],
  ['a.js', 'run(); /* eslint-disable no-eval */'],
  ['a.js', '/* istanbul ignore next */'],
  ['a.js', '// Stryker disable all'],
  ['a.py', 'x = y  # type: ignore[assignment]'],
  ['a.py', 'import os  # NOQA'],
  ['a.py', 'def f():  # pragma: no cover'],
  ['a.py', 'def f():  # pragma: nocover'],
  ['a.tsx', '{/* eslint-disable-next-line */}'],
  ['a.rs', '#[allow(dead_code)]'],
])('in %s, %s is a silencer', (path, line) => {
  expect(addedSilencers([diffOf(path, 'a\n', `a\n${line}\nb\n`)])).toMatchObject([{ place: `${path}:2` }]);
  expect(
    addedSilencers([diffOf(path, `${line}\nb\na\n`, `a\nc\n${line}\nb\n`), diffOf('README.md', '', line)]),
  ).toEqual([]);
});

test.each([
  ['a.js', 'class A {\n  size() {\n    return this.items.length;\n  }\n}', '', 1],
  ['a.js', 'function f() {\n  return nullableCount * 2;\n}', '', 1],
  ['a.js', 'class A {\n  add() {\n    return this;\n  }\n}', '', 0],
  ['a.js', 'export default (cents) => cents * 9;', '', 1],
  ['a.js', 'class A {\n  tax = (cents) => cents * 9;\n}', '', 1],
  ['a.js', 'const f = (a, b) => a + b * 2;', 'const f = (a, b) => (a + b) * 2;', 1],
  ['src/samples/a.js', 'const f = (a) => a * 2;', '', 1],
  ['packages/a/samples/a.js', 'const f = (a) => a * 2;', '', 0],
])('in %s, %j after %j gets %i probes', async (path, after, before, count) => {
  expect(await probesIn(path, after, before)).toHaveLength(count);
});

test('prose and addresses that only mention a silencer are none', () => {
  const text =
    "// We never use eslint-disable or @ts-ignore here.\nconst HINT = 'https://x.invalid/docs#eslint-disable';\n";
  expect(addedSilencers([diffOf('a.ts', '', text)])).toEqual([]);
});
