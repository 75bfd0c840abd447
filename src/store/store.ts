import * as z from 'zod';
import { digestOfBytes, hexOf } from '../integrity/digest.js';
import type { Backend } from './backend.js';
import { ASIDE, refuseDamaged } from './backend.js';

export const keyOf = (name: string): string => hexOf(digestOfBytes(name));

export const slotSchema = z.object({ counter: z.string(), holder: z.string(), ordinal: z.int() });

export type Slot = z.infer<typeof slotSchema>;

/** Stands for the holder of a number whose entry is gone. The number stays taken. */
export const LOST = 'lost ';

export const slotSpace = (counter: string): string => `slots.${keyOf(counter)}`;
export const holderKey = ({ counter, holder }: Omit<Slot, 'ordinal'>): string => keyOf(`${counter}\n${holder}`);
/** Each number is also marked by an empty entry in another space, so that losing one entry lowers no count. */
const tallyKey = (counter: string, ordinal: number) => `${keyOf(counter)}-${ordinal}`;

/** Records and ledgers for one workspace, safe between processes. */
export class Store {
  constructor(readonly backend: Backend) {}

  #parse<T>(schema: z.ZodType<T>, text: string, space: string, key: string): T {
    try {
      return schema.parse(JSON.parse(text));
    } catch {
      return refuseDamaged(this.backend, space, key);
    }
  }

  async get<T>(space: string, key: string, schema: z.ZodType<T>): Promise<T | undefined> {
    const text = await this.backend.get(space, key);
    return text === undefined ? undefined : this.#parse(schema, text, space, key);
  }

  /** Returns the value that stands. */
  async put<T>(space: string, key: string, schema: z.ZodType<T>, value: T): Promise<T> {
    const text = JSON.stringify(value);
    const existing = await this.backend.put(space, key, text);
    return existing === text ? value : this.#parse(schema, existing, space, key);
  }

  #slot(counter: string, ordinal: number) {
    return this.get(slotSpace(counter), String(ordinal), slotSchema);
  }

  /** The highest number that a counter has given out, whatever has become of the entries below it. */
  async count(counter: string): Promise<number> {
    const numbers = (await this.backend.keys(slotSpace(counter))).map(Number).filter(Number.isInteger);
    let count = numbers.reduce((most, number) => Math.max(most, number), 0);
    while ((await this.backend.get('tally', tallyKey(counter, count + 1))) !== undefined) count++;
    return count;
  }

  async holders(counter: string, count?: number): Promise<string[]> {
    const holders: string[] = [];
    for (let ordinal = 1, last = count ?? (await this.count(counter)); ordinal <= last; ordinal++)
      holders.push((await this.#slot(counter, ordinal))?.holder ?? LOST + ordinal);
    return holders;
  }

  async ordinalOf(counter: string, holder: string): Promise<number | undefined> {
    return (await this.get('holders', holderKey({ counter, holder }), slotSchema))?.ordinal;
  }

  /**
   * Gives `holder` the counter's next number, or the number that it already has. `admit` sees all earlier holders and may
   * throw to refuse; no other reservation can come between that check and this one.
   */
  async reserve(counter: string, holder: string, admit?: (earlier: string[]) => void): Promise<number> {
    const index = async (slot: Slot) => {
      await this.backend.put('tally', tallyKey(counter, slot.ordinal), '');
      return this.put('holders', holderKey(slot), slotSchema, slot);
    };
    for (;;) {
      const count = await this.count(counter);
      // The last winner may not have indexed itself yet. Doing it for them means that no holder can take two numbers.
      const last = count > 0 ? await this.#slot(counter, count) : undefined;
      if (last) await index(last);
      const held = await this.ordinalOf(counter, holder);
      if (held !== undefined) return held;
      admit?.(await this.holders(counter, count));
      const slot = await this.put(slotSpace(counter), String(count + 1), slotSchema, {
        counter,
        holder,
        ordinal: count + 1,
      });
      if (slot.holder === holder) return (await index(slot)).ordinal;
    }
  }

  /** Copies every entry. Counters are reserved again in order, so that they add to any that the target has. */
  async copyTo(target: Store): Promise<{ entries: number; reservations: number; kept: number }> {
    const totals = { entries: 0, reservations: 0, kept: 0 };
    for (const space of await this.backend.spaces()) {
      if (space.startsWith('slots.')) {
        const [first = '1'] = await this.backend.keys(space, { most: 1 });
        const counter = (await this.get(space, first, slotSchema))?.counter ?? '';
        const holders = await this.holders(counter);
        for (const holder of holders) await target.reserve(counter, holder);
        totals.reservations += holders.length;
      } else if (!['holders', 'tally'].includes(space) && !space.startsWith(ASIDE)) {
        for (const key of await this.backend.keys(space)) {
          const text = (await this.backend.get(space, key)) ?? '';
          totals[(await target.backend.put(space, key, text)) === text ? 'entries' : 'kept']++;
        }
      }
    }
    return totals;
  }
}
