import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { transformSync } from 'esbuild';
import { describe, expect, test } from 'vitest';
import { diffOf } from '../../src/change/file-diff.js';
import { unitsOf } from '../../src/change/units.js';
import { FaultTree } from '../../src/experiments/fault-trials.js';
import { NOTES_FILE } from '../../src/languages/span.js';
import { lacks } from '../support/processes.js';
import { scratch } from '../support/project.js';

/** A new file, rewritten with its first fault of a kind switched on, or with none. */
async function faulty(path, text, kind, notes = join(scratch(), 'notes')) {
  const { units } = await unitsOf([diffOf(path, '', text)], []);
  const site = units.flatMap(({ sites }) => sites).find((one) => one.kind === kind);
  const mode = kind === 'return' || kind === 'value' ? 'distant' : 'on';
  return new FaultTree(units).spec(site && { site, mode }).edits[0].text.replaceAll(NOTES_FILE, notes);
}

const runScript = (text) => new Function(`${text}; return f();`)();
const runPython = (text) => spawnSync('python3', ['-c', text], { encoding: 'utf8' }).stdout.trim();

test.each([
  '3',
  '0',
  "'text'",
  "''",
  'true',
  'false',
  '[1, 2]',
  '[]',
  '({ total: 5 })',
  '7n',
  'null',
  'new Map([[1, 2]])',
  'new Date(0)',
])('the JavaScript result %s is made wrong, and only while its fault is on', async (value) => {
  const text = `function f() {\n  return ${value};\n}`;
  const notes = join(scratch(), 'notes');
  expect(runScript(await faulty('a.js', text, 'return', notes))).not.toEqual(runScript(text));
  expect(readFileSync(notes, 'utf8')).toMatch(/^0 .*\naltered /s);
  expect(runScript(await faulty('a.js', text))).toEqual(runScript(text));
});

test('a promise is made wrong once it settles', async () => {
  expect(await runScript(await faulty('a.js', 'function f() { return Promise.resolve(true); }', 'return'))).toBe(false);
});

test('a fault whose notes cannot be written fails no test by that', async () => {
  expect(runScript(await faulty('a.js', 'function f() { return 1; }', undefined, '/dev/full'))).toBe(1);
});

test('a statement is dropped, and a condition inverted, without disturbing what is around them', async () => {
  const text = 'function f(all = []) {\n  if (all) all.push(1)\n  else all.push(2)\n  return all\n}';
  const results = await Promise.all([undefined, 'drop', 'condition'].map((kind) => faulty('a.js', text, kind)));
  expect(results.map(runScript)).toEqual([[1], [], [2]]);
});

test('rewritten TSX still parses', async () => {
  const text =
    'export function View<T,>({ items }: { items: T[] }) {\n  if (items.length === 0) return null;\n  return <ul>{items.length > 1 ? "many" : "one"}</ul>;\n}\n';
  expect(transformSync(await faulty('view.tsx', text, 'condition'), { loader: 'tsx' }).code).toContain('View');
});

describe.skipIf(lacks('python3'))('Python', () => {
  test.each(['3', '0.5', '"text"', 'True', '[1]', '1, "a"', '{"a": 1}', 'range(3)', 'None'])(
    'the result %s is made wrong',
    async (value) => {
      const text = await faulty('a.py', `def f():\n    return ${value}\n`, 'return');
      expect(runPython(`${text}\nprint(f() != (${value}))`)).toBe('True');
    },
  );

  test('a docstring, a future import and an f-string survive the rewriting', async () => {
    const text = '#!/bin/python\n"Doc."\nfrom __future__ import annotations\ndef f():\n    return f"{1 << 2}"\n';
    expect(runPython(`${await faulty('a.py', text)}\nprint(__doc__, f())`)).toBe('Doc. 4');
  });
});
