import * as z from 'zod';
import type { Measured } from '../../evidence/provider.js';
import { shownId } from '../../evidence/tables/items.js';
import { keyOf } from '../../store/store.js';
import type { Item } from '../../verdict/details.js';
import { changeScope, logStoredAt } from '../ledgers.js';
import type { Workspace } from '../workspace.js';
import { storedList, storeList } from './lists.js';

// The eval items of each attempt at one change, so that a later one cannot leave out those that went badly.

export const ITEM_LISTS = 'item-list';

type Items = NonNullable<Measured['items']>;

/** Keeping more would double the time of a verdict that found nothing wrong. */
const MOST_PASSING_ITEMS = 100_000;
const FAILED = 'failed';

const counterOf = (workspace: Workspace) => `items ${changeScope(workspace)}`;
const branchOf = ({ branch = '' }: Workspace) => keyOf(branch);

export async function logItems(workspace: Workspace, items: Items, hasPassed: boolean): Promise<void> {
  if (hasPassed && items.count > MOST_PASSING_ITEMS) return;
  const key = await storeList(workspace.store, ITEM_LISTS, items.ids().sort());
  await logStoredAt(workspace, key);
  await workspace.store.reserve(
    counterOf(workspace),
    `${key} ${branchOf(workspace)} ${hasPassed || items.isFlawless() ? '' : FAILED}`,
  );
}

/** What earlier attempts had and this one lacks. One may be of other work, unless it is of this branch and
 * shares items. If it went badly, either is enough. */
export async function droppedItems(workspace: Workspace, items: Items): Promise<Item[]> {
  const { store } = workspace;
  const dropped = new Set<string>();
  for (const holder of await store.holders(counterOf(workspace))) {
    const [key = '', branch, outcome] = holder.split(' ');
    const isOurs = branch === branchOf(workspace);
    if (outcome !== FAILED && !isOurs) continue;
    const earlier = (await storedList(store, ITEM_LISTS, key, z.array(z.string()))) ?? [];
    const lacking = earlier.filter((id) => !items.has(id));
    if ((outcome === FAILED && isOurs) || lacking.length < earlier.length) for (const id of lacking) dropped.add(id);
  }
  return [...dropped].map((id) => ({ name: shownId(id), version: changeScope(workspace) }));
}
