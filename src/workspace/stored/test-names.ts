import * as z from 'zod';
import type { TestNames } from '../../evidence/tables/tests.js';
import { hexOf } from '../../integrity/digest.js';
import { mark, markSchema } from '../ledgers.js';
import type { Workspace } from '../workspace.js';
import { storedList, storeList } from './lists.js';

// Which tests passed in each evaluation, for the tasks that name theirs. Evaluations with the same outcomes share one list.

export const TEST_LISTS = 'test-list';
export const LIST_OF_REPORT = 'tests-of';

const namesSchema = z.object({ passed: z.array(z.string()), others: z.array(z.string()) });

export async function storeTestNames(
  { store }: Workspace,
  report: string,
  { passed, others }: TestNames,
): Promise<void> {
  if (passed.length === 0) return;
  const key = await storeList(store, TEST_LISTS, { passed: passed.toSorted(), others: others.toSorted() });
  await store.put(LIST_OF_REPORT, hexOf(report), markSchema, mark(key));
}

/** Undefined for a report from another store or an earlier release, and for a list that is not the one stored. */
export async function testNamesIn({ store }: Workspace, report: string): Promise<TestNames | undefined> {
  const key = (await store.get(LIST_OF_REPORT, hexOf(report), markSchema))?.value;
  return key ? storedList(store, TEST_LISTS, key, namesSchema) : undefined;
}
