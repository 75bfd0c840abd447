import * as z from 'zod';
import { refuse } from '../core/errors.js';
import { digestSchema, instantSchema, parseAs } from '../core/schema.js';
import { isSealed, seal } from '../integrity/digest.js';
import { type GateBinding, hasSplit } from '../packs/binding.js';

export const holdoutSchema = z.strictObject({
  frozenDigest: digestSchema,
  firstAccessedAt: instantSchema.nullable(),
  digest: digestSchema,
});
export type Holdout = z.infer<typeof holdoutSchema>;

/** The seal shows that the record is whole. Anyone can compute one, so it does not show who made it. */
export function sealGateHoldout({ frozenDigest, firstAccessedAt }: Omit<Holdout, 'digest'>): Holdout {
  return seal({ frozenDigest, firstAccessedAt });
}

export function requireFrozenFirst(record: unknown, binding: GateBinding, bindingDigest: string, now: string): Holdout {
  const holdout = parseAs(holdoutSchema, record, 'holdout-invalid', 'The holdout record');
  if (!isSealed(holdout)) refuse('holdout-invalid', 'The holdout record does not match its digest.');
  if (holdout.frozenDigest !== bindingDigest) refuse('holdout-invalid', 'The holdout record is for another binding.');
  const { frozenAt } = binding.spec;
  if (Date.parse(frozenAt) > Date.parse(now))
    refuse('holdout-invalid', `The binding's frozenAt, ${frozenAt}, is in the future.`);
  if (holdout.firstAccessedAt === null) {
    if (hasSplit(binding)) refuse('holdout-invalid', 'A binding with a held-out split needs the time of first access.');
    return holdout;
  }
  const accessed = Date.parse(holdout.firstAccessedAt);
  if (accessed > Date.parse(now)) refuse('holdout-invalid', 'The first access is in the future.');
  if (Date.parse(frozenAt) >= accessed)
    refuse(
      'frozen-after-access',
      `The binding was frozen at ${frozenAt}, but the data was first read at ${holdout.firstAccessedAt}.`,
    );
  return holdout;
}
