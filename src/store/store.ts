import * as z from 'zod';
import { refuse } from '../core/errors.js';
import { digestOfBytes, hexOf } from '../integrity/digest.js';

/** What a place that keeps entries must offer. An entry is written once and never changes. */
export interface Backend {
  get(space: string, key: string): Promise<string | undefined>;
  /** Atomic and no-clobber. Returns the text that stands, which is an earlier writer's if there was one. */
  put(space: string, key: string, text: string): Promise<string>;
  keys(space: string, options?: { prefix?: string; most?: number }): Promise<string[]>;
  spaces(): Promise<string[]>;
  close(): Promise<void>;
}

export const keyOf = (name: string): string => hexOf(digestOfBytes(name));

const slotSchema = z.object({ counter: z.string(), holder: z.string(), ordinal: z.int() });

/** Records and ledgers for one workspace, safe between processes. */
export class Store {
  constructor(readonly backend: Backend) {}

  #parse<T>(schema: z.ZodType<T>, text: string, space: string): T {
    try {
      return schema.parse(JSON.parse(text));
    } catch {
      return refuse(
        'store-corrupt',
        `An entry under "${space}" in the store is damaged or comes from a newer release.`,
      );
    }
  }

  async get<T>(space: string, key: string, schema: z.ZodType<T>): Promise<T | undefined> {
    const text = await this.backend.get(space, key);
    return text === undefined ? undefined : this.#parse(schema, text, space);
  }

  /** Returns the value that stands. */
  async put<T>(space: string, key: string, schema: z.ZodType<T>, value: T): Promise<T> {
    const text = JSON.stringify(value);
    const existing = await this.backend.put(space, key, text);
    return existing === text ? value : this.#parse(schema, existing, space);
  }

  #slot(counter: string, ordinal: number) {
    return this.get(`slots.${keyOf(counter)}`, String(ordinal), slotSchema);
  }

  /** How many reservations a counter has. They are numbered without gaps, so the end is found by doubling. */
  async count(counter: string): Promise<number> {
    let taken = 0;
    let free = 1;
    while (await this.#slot(counter, free)) {
      taken = free;
      free *= 2;
    }
    while (free - taken > 1) {
      const middle = Math.floor((taken + free) / 2);
      if (await this.#slot(counter, middle)) taken = middle;
      else free = middle;
    }
    return taken;
  }

  async holders(counter: string, count?: number): Promise<string[]> {
    const holders: string[] = [];
    for (let ordinal = 1, last = count ?? (await this.count(counter)); ordinal <= last; ordinal++)
      holders.push((await this.#slot(counter, ordinal))?.holder ?? '');
    return holders;
  }

  async ordinalOf(counter: string, holder: string): Promise<number | undefined> {
    return (await this.get('holders', keyOf(`${counter}\n${holder}`), slotSchema))?.ordinal;
  }

  /**
   * Gives `holder` the counter's next number, or the number that it already has. `admit` sees all earlier holders and may
   * throw to refuse; no other reservation can come between that check and this one.
   */
  async reserve(counter: string, holder: string, admit?: (earlier: string[]) => void): Promise<number> {
    const index = (slot: z.infer<typeof slotSchema>) =>
      this.put('holders', keyOf(`${counter}\n${slot.holder}`), slotSchema, slot);
    for (;;) {
      const count = await this.count(counter);
      // The last winner may not have indexed itself yet. Doing it for them means that no holder can take two numbers.
      const last = count > 0 ? await this.#slot(counter, count) : undefined;
      if (last) await index(last);
      const held = await this.ordinalOf(counter, holder);
      if (held !== undefined) return held;
      admit?.(await this.holders(counter, count));
      const slot = await this.put(`slots.${keyOf(counter)}`, String(count + 1), slotSchema, {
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
        const counter = (await this.get(space, '1', slotSchema))?.counter ?? '';
        const holders = await this.holders(counter);
        for (const holder of holders) await target.reserve(counter, holder);
        totals.reservations += holders.length;
      } else if (space !== 'holders') {
        for (const key of await this.backend.keys(space)) {
          const text = (await this.backend.get(space, key)) ?? '';
          totals[(await target.backend.put(space, key, text)) === text ? 'entries' : 'kept']++;
        }
      }
    }
    return totals;
  }
}
