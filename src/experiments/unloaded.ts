import { posix } from 'node:path';
import { rewritableOf } from '../change/faults.js';
import { isProduct } from '../change/units.js';
import type { ProjectFiles } from '../core/files/project.js';
import { groupBy } from '../core/order.js';
import { isRed, totalOf } from '../evidence/test-run.js';
import type { Item } from '../verdict/details.js';
import type { Question } from './experiment.js';
import { notesOf } from './fault-trials.js';
import { spoiling } from './isolation.js';
import type { Edit, Lab } from './trial.js';
import { CONTROL, patienceFor, RISKY_CONTROL, runOne } from './trial.js';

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
    const switches = file?.faults.switches;
    const text = file && switches?.completed(`${file.text}\n${switches.loaded(edits.length)}\n`, file.start, undefined);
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

const MOST_SPOILED = 10;

/** Of the changed files that take no probe, those that can be spoiled without any test noticing. */
export async function unloadedChanges({ code, diffs, own }: Question, lab: Lab): Promise<Item[]> {
  const addsCode = (path: string) =>
    diffs.source.some(
      (diff) => diff.path === path && diff.added.some(({ text }) => !/^\s*($|\/[/*]|\*|# )/.test(text)),
    );
  const items: Item[] = [];
  for (const { path, digest } of code.unparsed.filter(({ path }) => addsCode(path)).slice(0, MOST_SPOILED)) {
    const edits = spoiling(path);
    const run =
      edits.length > 0 &&
      (await runOne(lab, { ...CONTROL, name: `probe ${path}`, edits, timeoutMs: patienceFor(own) + 60_000 }));
    if (
      run &&
      run.fault === undefined &&
      totalOf(run, 'passed') >= totalOf(own, 'passed') &&
      totalOf(run, 'failed') <= totalOf(own, 'failed')
    )
      items.push({
        name: path,
        version: digest,
        text: 'No test command builds or loads this file. Write a test that uses it.',
      });
  }
  return items;
}
