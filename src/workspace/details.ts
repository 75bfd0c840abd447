import * as z from 'zod';
import { mapValues } from '../core/json.js';
import { hexOf } from '../integrity/digest.js';
import { formatOf } from '../integrity/signed-record.js';
import type { Details } from '../verdict/details.js';
import { itemSchema, named } from '../verdict/details.js';
import type { Workspace } from './workspace.js';

// Test names, item ids and messages stay in the store, and out of the signed record.

export const detailsSchema = z.object({
  format: z.literal(formatOf('details')),
  details: z.record(z.string(), z.array(itemSchema)),
});

/** What the first release kept in their place. */
export const namesSchema = z.object({
  format: z.literal(formatOf('item-names')),
  names: z.record(z.string(), z.array(z.string())),
});

export async function storeDetails({ store }: Workspace, report: string, all: Details): Promise<Details> {
  const details = Object.fromEntries(Object.entries(all).filter(([, items]) => items.length > 0));
  if (Object.keys(details).length > 0)
    await store.put('details', hexOf(report), detailsSchema, { format: formatOf('details'), details });
  return details;
}

export async function detailsOf({ store }: Workspace, report: string): Promise<Details> {
  const kept = await store.get('details', hexOf(report), detailsSchema);
  return kept?.details ?? mapValues((await store.get('item-names', hexOf(report), namesSchema))?.names ?? {}, named);
}
