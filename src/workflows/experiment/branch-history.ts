import { isProse } from '../../change/code-files.js';
import { sideOf } from '../../change/sides.js';
import type { Change } from '../../core/files/change.js';
import type { Question } from '../../experiments/experiment.js';
import type { Tree } from '../../host/git/git.js';
import type { Materials } from '../../lab/materials.js';
import type { Item } from '../../verdict/details.js';
import { DIFFERING_CALLS } from '../../verdict/details.js';
import type { HistoryEntry } from '../../workspace/history.js';
import { verdictsOnBranch, verdictsOnSource } from '../../workspace/history.js';
import { digestOfTree } from '../../workspace/scan/source-state.js';
import { detailsOf } from '../../workspace/stored/details.js';

// What earlier commits say of a change.

const COMMITS_SEARCHED = 10;
const VERDICTS_SEARCHED = 20;

async function hasPromote(entries: AsyncGenerator<HistoryEntry>): Promise<boolean> {
  for await (const { decision } of entries) if (decision === 'PROMOTE') return true;
  return false;
}

/** The newest of the branch's own commits whose source has a PROMOTE. */
async function lastPromoted({ workspace, git, base, source }: Materials): Promise<Tree | undefined> {
  if (base === workspace.head || !(await hasPromote(verdictsOnBranch(workspace)))) return undefined;
  for (const commit of await git.history.commitsSince(base, COMMITS_SEARCHED)) {
    const tree = await git.tree(commit);
    if (await hasPromote(verdictsOnSource(workspace, { digest: digestOfTree(tree, source) }))) return tree;
  }
  return undefined;
}

export async function promotedTestsOf(materials: Materials): Promise<Question['promotedTests']> {
  const { git, base, source, isTestFile } = materials;
  const promoted = await lastPromoted(materials);
  if (!promoted) return [];
  const atBase = await git.tree(base);
  const edited = promoted.paths.flatMap((path, at) => {
    const { id = '', mode = '' } = promoted.valueAt(at) ?? {};
    const isOwn = id !== atBase.get(path)?.id && id !== source.files.get(path)?.id && mode.startsWith('100');
    return isOwn && sideOf(path, isTestFile) === 'tests' ? { path, id } : [];
  });
  const blobs = await git.blobs(edited.map(({ id }) => id));
  return edited.map(({ path }, at) => ({ path, text: String(blobs[at]) })).filter(({ text }) => !text.includes('\0'));
}

/** The differences in behaviour that the latest verdicts on this branch held. */
export async function heldOnBranch({ workspace }: Materials): Promise<Item[]> {
  const held: Item[] = [];
  let read = 0;
  for await (const { report } of verdictsOnBranch(workspace)) {
    const details = await detailsOf(workspace, report);
    held.push(...(details['behaviour-changed'] ?? []), ...(details[DIFFERING_CALLS] ?? []).filter(({ note }) => note));
    if (++read >= VERDICTS_SEARCHED) break;
  }
  return held;
}

/** The commit that a change exactly undoes, prose aside. */
export async function revertedCommit(
  { git, base }: Materials,
  changes: readonly Change[],
): Promise<string | undefined> {
  const counted = (all: readonly Change[]) => all.filter(({ path }) => !isProse(path));
  const own = new Map(counted(changes).map((change) => [change.path, change]));
  const [path] = own.keys();
  const last = path === undefined ? undefined : await git.history.lastChangeOf(base, path);
  const theirs = counted(last?.changes ?? []);
  const isUndone = ({ path, before, after }: Change) =>
    own.has(path) && own.get(path)?.before === after && own.get(path)?.after === before;
  return theirs.length === own.size && theirs.every(isUndone) ? last?.id : undefined;
}
