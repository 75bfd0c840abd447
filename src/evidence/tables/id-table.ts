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

/** Numbers each distinct id. Typed arrays hold a million ids in a fraction of the time and memory that a Map takes. */
export class IdTable {
  size = 0;
  /** Random, so that a file cannot be crafted to make every id collide. */
  readonly #seed = randomInt(2 ** 31);
  /** Pairs of hash and index + 1, side by side so that a probe touches one cache line. */
  #slots = new Int32Array(2048);
  #starts = new Uint32Array(512);
  #text = new Uint16Array(8192);

  indexOf(id: string): number {
    const start = this.#starts[this.size] ?? 0;
    const end = start + id.length;
    if (end > this.#text.length) this.#text = grown(this.#text, end * 2);
    const text = this.#text;
    let hash = this.#seed;
    for (let at = 0; at < id.length; at++) {
      const unit = id.charCodeAt(at);
      text[start + at] = unit;
      hash = Math.imul(hash ^ unit, 0x9e3779b1);
      hash ^= hash >>> 15;
    }
    const slots = this.#slots;
    const mask = slots.length - 2;
    let slot = (hash << 1) & mask;
    for (let taken = slots[slot + 1] ?? 0; taken !== 0; taken = slots[slot + 1] ?? 0) {
      if (slots[slot] === hash && this.#holds(taken - 1, id)) return taken - 1;
      slot = (slot + 2) & mask;
    }
    if (this.size >= LIMITS.items)
      refuse('too-large', `The evidence has more than ${LIMITS.items} items. Evaluate a sample.`);
    slots[slot] = hash;
    slots[slot + 1] = ++this.size;
    if (this.size >= this.#starts.length) this.#starts = grown(this.#starts, this.size * 2);
    this.#starts[this.size] = end;
    if (this.size * 4 > slots.length) this.#rehash();
    return this.size - 1;
  }

  idAt(index: number): string {
    return String.fromCharCode(...this.#text.subarray(this.#starts[index], this.#starts[index + 1]));
  }

  #holds(index: number, id: string): boolean {
    const start = this.#starts[index] ?? 0;
    if (this.#starts[index + 1] !== start + id.length) return false;
    for (let at = 0; at < id.length; at++) if (this.#text[start + at] !== id.charCodeAt(at)) return false;
    return true;
  }

  #rehash(): void {
    const old = this.#slots;
    const slots = new Int32Array(old.length * (this.size < 200_000 ? 8 : 2));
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
