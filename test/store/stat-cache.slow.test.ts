import { rmSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { StatCache } from '../../src/store/stat-cache.js';
import { scratch } from '../support/project.js';

test('among enough files for a second thread, an edit and a removal are still seen, and nothing else is read again', async () => {
  const root = scratch();
  const paths = Array.from({ length: 30_100 }, (_, at) => `f${at}`).sort();
  for (const path of paths) writeFileSync(join(root, path), '');
  await pause(40);
  const file = join(scratch(), 'cache');
  const first = new StatCache(root, file);
  const before = first.glance();
  for (const path of paths) before(path).id = 'known';
  first.save(paths);

  utimesSync(join(root, 'f7'), 1, 1);
  rmSync(join(root, 'f30099'));
  const second = new StatCache(root, file);
  const look = second.glance();
  await second.load(look);
  expect(paths.filter((path) => look(path)?.id !== 'known')).toEqual(['f30099', 'f7']);
});
