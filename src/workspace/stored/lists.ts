import { deflateSync, inflateSync } from 'node:zlib';
import type * as z from 'zod';
import { keyOf, type Store } from '../../store/store.js';
import { mark, markSchema } from '../ledgers.js';

// Long lists of names, packed and kept once under the key of their content.

export async function storeList(store: Store, space: string, list: unknown): Promise<string> {
  const text = JSON.stringify(list);
  const key = keyOf(text);
  if ((await store.backend.get(space, key)) === undefined)
    await store.put(space, key, markSchema, mark(deflateSync(text, { level: 1 }).toString('base64')));
  return key;
}

/** Undefined if it is gone, or is not the one that was stored. */
export async function storedList<T>(
  store: Store,
  space: string,
  key: string,
  schema: z.ZodType<T>,
): Promise<T | undefined> {
  const packed = await store.get(space, key, markSchema);
  try {
    const text = packed && inflateSync(Buffer.from(packed.value, 'base64')).toString();
    return text && keyOf(text) === key ? schema.parse(JSON.parse(text)) : undefined;
  } catch {
    return undefined;
  }
}
