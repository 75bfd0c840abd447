import { mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { relocated } from '../../src/lab/trees/environment.js';
import { ScratchTree } from '../../src/lab/trees/tree.js';
import { scratch } from '../support/project.js';

test.each([
  ['/app/packages/@acme/lib', '/tree/packages/@acme/lib'],
  ['/opt/node@20/bin:/app/bin', '/opt/node@20/bin:/tree/bin'],
  ['git@host:/app', 'git@host:/app'],
])('%s is relocated to %s', (given, expected) => expect(relocated(given, '/app', '/tree')).toBe(expected));

test('a link that a trial left is not followed when folders are made', () => {
  const [slot, outside] = [scratch(), scratch()];
  mkdirSync(join(outside, 'mine'));
  symlinkSync(outside, join(slot, 'shared'));
  new ScratchTree(slot).makeFoldersAbove('shared/a/node_modules');
  expect([readdirSync(outside), readdirSync(join(slot, 'shared'))]).toEqual([['mine'], ['a']]);
});
