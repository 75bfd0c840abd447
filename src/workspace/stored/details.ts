import * as z from 'zod';
import { hexOf } from '../../integrity/digest.js';
import { formatOf } from '../../integrity/signed-record.js';
import type { Details } from '../../verdict/details.js';
import { itemSchema } from '../../verdict/details.js';
import type { Workspace } from '../workspace.js';
import { upgradedDetails } from './upgrade.js';

// Test names, item ids and messages stay in the store, and out of the signed record.

export const detailsSchema = z.object({
  format: z.literal(formatOf('details')),
  details: z.record(z.string(), z.array(itemSchema)),
});

export async function storeDetails({ store }: Workspace, report: string, all: Details): Promise<Details> {
  const details = Object.fromEntries(Object.entries(all).filter(([, items]) => items.length > 0));
  if (Object.keys(details).length > 0)
    await store.put('details', hexOf(report), detailsSchema, { format: formatOf('details'), details });
  return details;
}

export async function detailsOf({ store }: Workspace, report: string): Promise<Details> {
  const kept = await store.get('details', hexOf(report), detailsSchema);
  return kept?.details ?? (await upgradedDetails(store, report));
}
