import { checkShape } from '../../core/json.js';
import { sortedSet } from '../../core/order.js';
import { label, plural, quote, quoteSome } from '../../core/text.js';
import { digestOf, digestOfBytes, hexOf } from '../../integrity/digest.js';
import type { Item } from '../../verdict/details.js';
import { grown, IdTable } from './id-table.js';

// How items were graded, as far as their files say. A score means nothing beside one that was given in another way.

export const ASPECTS = ['judge', 'scorer', 'target'] as const;
type Aspect = (typeof ASPECTS)[number];

/** Any value that a file has for each. */
export type Grading = Partial<Record<Aspect, unknown>>;

const SHOWN_LENGTH = 80;
const AND = ' and ';

/** A short text that differs whenever the value does. A target may be a gold label, so none of it is shown. */
function nameOf(aspect: Aspect, value: unknown): string {
  if (typeof value === 'object') checkShape(value, `its ${aspect}`, []);
  const text = typeof value === 'object' ? JSON.stringify(value) : String(value).trim();
  const hash = () => `#${hexOf(digestOfBytes(text)).slice(0, 12)}`;
  if (aspect === 'target' || typeof value === 'object') return hash();
  return text.length > SHOWN_LENGTH ? `${label(text, SHOWN_LENGTH)} ${hash()}` : text;
}

/** A scorer's name, with a mark of its settings if it has any. */
export const withSettings = (name: string, settings: object): string =>
  Object.values(settings).some((value) => value !== undefined) ? `${name} ${nameOf('scorer', settings)}` : name;

/** One side's, by item. It takes no memory until a file says something. */
export class Gradings {
  readonly #names = new IdTable();
  /** Each name's number, from 1. */
  readonly #columns: Partial<Record<Aspect, Uint32Array>> = {};

  get isEmpty(): boolean {
    return this.#names.size === 0;
  }

  /** An item whose repeats were graded in several ways has them all. */
  add(index: number, grading: Grading): void {
    for (const aspect of ASPECTS) {
      const value = grading[aspect] ?? '';
      if (value === '') continue;
      const earlier = this.at(index, aspect)?.split(AND) ?? [];
      const name = sortedSet([...earlier, ...nameOf(aspect, value).split(AND)])
        .slice(0, 8)
        .join(AND);
      let column = this.#columns[aspect] ?? new Uint32Array(0);
      if (index >= column.length) column = grown(column, index * 2 + 1024);
      column[index] = this.#names.indexOf(name) + 1;
      this.#columns[aspect] = column;
    }
  }

  at(index: number, aspect: Aspect): string | undefined {
    const number = this.#columns[aspect]?.[index];
    return number ? this.#names.idAt(number - 1) : undefined;
  }
}

/** Each way in which some pairs were graded differently. Leaving out what the baseline records is one. */
export function gradingChanges(
  before: Gradings,
  now: Gradings,
  pairs: Iterable<number>,
  idAt: (index: number) => string,
): Item[] {
  const changes = new Map<string, { aspect: Aspect; ids: string[]; exactly: Set<string> }>();
  for (const index of pairs)
    for (const aspect of ASPECTS) {
      const was = before.at(index, aspect);
      const is = now.at(index, aspect);
      if (was === undefined || was === is) continue;
      const words = `It was ${quote(was)}, and is ${is === undefined ? 'not recorded' : quote(is)}`;
      const key = aspect === 'target' ? 'It differs' : words;
      const change = changes.get(`${aspect} ${key}`) ?? { aspect, ids: [], exactly: new Set() };
      changes.set(`${aspect} ${key}`, change);
      change.ids.push(idAt(index));
      change.exactly.add(aspect === 'target' ? `${was} ${is} ${idAt(index)}` : words);
    }
  return [...changes].map(([key, { aspect, ids, exactly }]) => ({
    name: aspect,
    version: digestOf(sortedSet(exactly)),
    text: `${key.slice(aspect.length + 1)} for ${plural(ids.length, 'item')}${aspect === 'target' ? `: ${quoteSome(ids, 3)}` : ''}.`,
  }));
}
