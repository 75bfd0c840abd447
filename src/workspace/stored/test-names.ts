import { deflateSync, inflateSync } from 'node:zlib';
import * as z from 'zod';
import type { TestNames } from '../../evidence/tables/tests.js';
import { hexOf } from '../../integrity/digest.js';
import { keyOf } from '../../store/store.js';
import { mark, markSchema } from '../ledgers.js';
import type { Workspace } from '../workspace.js';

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
  const text = JSON.stringify({ passed: passed.toSorted(), others: others.toSorted() });
  const key = keyOf(text);
  if ((await store.backend.get(TEST_LISTS, key)) === undefined)
    await store.put(TEST_LISTS, key, markSchema, mark(deflateSync(text, { level: 1 }).toString('base64')));
  await store.put(LIST_OF_REPORT, hexOf(report), markSchema, mark(key));
}

/** Undefined for a report from another store or an earlier release, and for a list that is not the one stored. */
export async function testNamesIn({ store }: Workspace, report: string): Promise<TestNames | undefined> {
  const key = (await store.get(LIST_OF_REPORT, hexOf(report), markSchema))?.value;
  const packed = key && (await store.get(TEST_LISTS, key, markSchema));
  if (!packed) return undefined;
  try {
    const text = inflateSync(Buffer.from(packed.value, 'base64')).toString();
    return keyOf(text) === key ? namesSchema.parse(JSON.parse(text)) : undefined;
  } catch {
    return undefined;
  }
}
