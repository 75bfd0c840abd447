import { posix } from 'node:path';
import { rewritableOf } from '../change/faults.js';
import { isProduct } from '../change/units.js';
import type { ProjectFiles } from '../core/files/project.js';
import { groupBy } from '../core/order.js';
import { isRed } from '../evidence/test-run.js';
import { notesOf } from './fault-trials.js';
import type { Edit, Lab } from './trial.js';
import { RISKY_CONTROL, runOne } from './trial.js';

/** Fewer files than this are more likely an oversight than a part that is not tested on purpose. */
const FEWEST_FILES = 3;
const MOST_FILES = 5_000;

const foldersAround = (path: string): string[] =>
  path.includes('/') ? [...foldersAround(posix.dirname(path)), posix.dirname(path)] : [];

/** The folders of source of which no test loads any file, such as screens. Every change there would hold. */
export async function unloadedFolders({ paths, read }: ProjectFiles, lab: Lab): Promise<string[]> {
  const product = paths.filter(isProduct);
  if (product.length < FEWEST_FILES || product.length > MOST_FILES) return [];
  const edits: Edit[] = [];
  for (const path of product) {
    const file = await rewritableOf(path, read(path));
    const text = file?.faults.completed(`${file.text}\n${file.faults.loaded(edits.length)}\n`, file.start, undefined);
    if (text) edits.push({ kind: 'write', path, text });
  }
  const files = edits.flatMap((edit) => ('path' in edit ? edit.path : []));
  const byFolder = groupBy(
    files.flatMap((path, id) => foldersAround(path).map((folder) => ({ folder, id }))),
    ({ folder }) => folder,
  );
  if (![...byFolder.values()].some(({ length }) => length >= FEWEST_FILES)) return [];
  const run = await runOne(lab, { ...RISKY_CONTROL, name: 'capture', edits });
  const loaded = notesOf(run);
  if (isRed(run) || loaded.size === 0) return [];
  const unloaded = [...byFolder]
    .filter(([, inside]) => inside.length >= FEWEST_FILES && !inside.some(({ id }) => loaded.has(String(id))))
    .map(([folder]) => folder);
  return unloaded.filter((folder) => !foldersAround(folder).some((outer) => unloaded.includes(outer)));
}
