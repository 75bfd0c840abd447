import { randomInt } from 'node:crypto';
import { refuse } from '../../core/errors.js';
import { LIMITS } from '../../core/limits.js';

type Column = Uint8Array | Uint16Array | Uint32Array | Int32Array | Float64Array;

/** The same values in a longer array. */
export function grown<T extends Column>(column: T, length: number): T {
  const larger = new (column.constructor as new (length: number) => T)(length);
  larger.set(column);
  return larger;
}

const ZERO = '0'.charCodeAt(0);

/** Whether a value can be given to an `IdTable` as a number. */
export const isWholeId = (value: unknown): value is number =>
  typeof value === 'number' && value >= 0 && (value | 0) === value;

function digitsOf(whole: number): number {
  let digits = 1;
  for (let bound = 10; bound <= whole; bound *= 10) digits++;
  return digits;
}

/** Numbers each distinct id. Typed arrays hold a million ids in a fraction of the time and memory that a Map takes. */
export class IdTable {
  size = 0;
  /** Random, so that a file cannot be crafted to make every id collide. */
  readonly #seed = randomInt(2 ** 31);
  /** Pairs of hash and index + 1, side by side so that a probe touches one cache line. */
  #slots = new Int32Array(2048);
  #starts = new Uint32Array(512);
  #text = new Uint16Array(8192);
  /** While ids come in ascending order none can be a repeat, so none is hashed. */
  #isAscending = true;

  /** A whole number is the same id as its digits. Making a string of each would be a tenth of the time of reading a row. */
  indexOf(id: string | number): number {
    const start = this.#starts[this.size] ?? 0;
    const end = start + (typeof id === 'string' ? id.length : digitsOf(id));
    if (end > this.#text.length) this.#text = grown(this.#text, end * 2);
    const text = this.#text;
    if (typeof id === 'string') for (let at = 0; at < id.length; at++) text[start + at] = id.charCodeAt(at);
    else for (let at = end - 1, rest = id; at >= start; at--, rest = (rest / 10) | 0) text[at] = ZERO + (rest % 10);
    if (this.size + 1 >= this.#starts.length) this.#starts = grown(this.#starts, this.size * 2);
    this.#starts[this.size + 1] = end;
    const ascends = this.#isAscending && (this.size === 0 || this.#compare(this.size, this.size - 1) > 0);
    if (!ascends && this.#isAscending) for (let index = 0; index < this.size; index++) this.#enter(index);
    this.#isAscending = ascends;
    const index = ascends ? this.size : this.#enter(this.size);
    if (index === this.size && this.size++ >= LIMITS.items)
      refuse('too-large', `The evidence has more than ${LIMITS.items} items. Evaluate a sample.`);
    return index;
  }

  /** Puts the id that has an index into the slots, or gives the index of an equal one that is there. */
  #enter(index: number): number {
    const text = this.#text;
    const end = this.#starts[index + 1] ?? 0;
    let hash = this.#seed;
    for (let at = this.#starts[index] ?? 0; at < end; at++) {
      hash = Math.imul(hash ^ (text[at] ?? 0), 0x9e3779b1);
      hash ^= hash >>> 15;
    }
    const slots = this.#slots;
    const mask = slots.length - 2;
    let slot = (hash << 1) & mask;
    for (let taken = slots[slot + 1] ?? 0; taken !== 0; taken = slots[slot + 1] ?? 0) {
      if (slots[slot] === hash && this.#compare(taken - 1, index) === 0) return taken - 1;
      slot = (slot + 2) & mask;
    }
    slots[slot] = hash;
    slots[slot + 1] = index + 1;
    if ((index + 1) * 4 > slots.length) this.#rehash(index);
    return index;
  }

  idAt(index: number): string {
    return String.fromCharCode(...this.#text.subarray(this.#starts[index], this.#starts[index + 1]));
  }

  /** A shorter id comes first, so that numbers are in their order. */
  #compare(one: number, other: number): number {
    const text = this.#text;
    const first = this.#starts[one] ?? 0;
    const second = this.#starts[other] ?? 0;
    const length = (this.#starts[one + 1] ?? 0) - first;
    let difference = second + length - (this.#starts[other + 1] ?? 0);
    for (let at = 0; at < length && difference === 0; at++)
      difference = (text[first + at] ?? 0) - (text[second + at] ?? 0);
    return difference;
  }

  #rehash(count: number): void {
    const old = this.#slots;
    const slots = new Int32Array(old.length * (count < 200_000 ? 8 : 2));
    const mask = slots.length - 2;
    for (let from = 0; from < old.length; from += 2) {
      if (old[from + 1] === 0) continue;
      let slot = ((old[from] ?? 0) << 1) & mask;
      while (slots[slot + 1] !== 0) slot = (slot + 2) & mask;
      slots[slot] = old[from] ?? 0;
      slots[slot + 1] = old[from + 1] ?? 0;
    }
    this.#slots = slots;
  }
}
