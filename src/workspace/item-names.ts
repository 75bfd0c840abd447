import * as z from 'zod';
import { hexOf } from '../integrity/digest.js';
import { formatOf } from '../integrity/signed-record.js';
import type { Workspace } from './workspace.js';

/** Test names and item ids, by finding code or metric. They stay in the local store and out of the signed record. */
export type ItemNames = Record<string, string[]>;

export const namesSchema = z.object({
  format: z.literal(formatOf('item-names')),
  names: z.record(z.string(), z.array(z.string())),
});

export async function storeItemNames({ store }: Workspace, report: string, all: ItemNames): Promise<ItemNames> {
  const names = Object.fromEntries(Object.entries(all).filter(([, list]) => list.length > 0));
  if (Object.keys(names).length > 0)
    await store.put('item-names', hexOf(report), namesSchema, { format: formatOf('item-names'), names });
  return names;
}

export async function itemNamesOf({ store }: Workspace, report: string): Promise<ItemNames> {
  return (await store.get('item-names', hexOf(report), namesSchema))?.names ?? {};
}
