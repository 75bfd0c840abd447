import { refuse } from '../../core/errors.js';
import { LIMITS } from '../../core/limits.js';
import { label, quote } from '../../core/text.js';
import type { Columns } from '../../packs/columns.js';
import { DEFAULT_SLICE } from '../../packs/draft.js';
import type { Counts } from '../counts.js';
import { type Grading, Gradings } from './gradings.js';
import { grown, IdTable } from './id-table.js';

// Ordered so that an item's state is the greatest of its repeats'. UNGRADED has a score but no cut yet.
export const ABSENT = 0;
export const PASSED = 1;
export const UNGRADED = 2;
export const ERRORED = 3;
export const FAILED = 4;
export type State = typeof PASSED | typeof UNGRADED | typeof ERRORED | typeof FAILED;

export interface EvalItem {
  id: string | number | undefined;
  slice: string | undefined;
  state: State;
  score?: number | undefined;
  latencyMs?: number | undefined;
  costUsd?: number | undefined;
  cluster?: string | undefined;
  grading?: Grading | undefined;
}

/** What an item's rows did. */
export interface Repeats {
  rows: number;
  passed: number;
  errored: number;
}

/** The mean of a number over each item's repeats. It takes no memory until a value comes. */
class Means {
  #sums = new Float64Array(0);
  #counts = new Uint32Array(0);
  #sum = 0;
  #count = 0;

  /** Over all rows. */
  get overall(): number {
    return this.#sum / this.#count;
  }

  get empty(): boolean {
    return this.#sums.length === 0;
  }

  add(index: number, value: number): void {
    if (index >= this.#sums.length) {
      this.#sums = grown(this.#sums, index * 2 + 1024);
      this.#counts = grown(this.#counts, this.#sums.length);
    }
    this.#sums[index] = (this.#sums[index] ?? 0) + value;
    this.#counts[index] = (this.#counts[index] ?? 0) + 1;
    this.#sum += value;
    this.#count++;
  }

  at(index: number): number | undefined {
    const count = index < this.#counts.length ? this.#counts[index] : 0;
    return count ? (this.#sums[index] ?? 0) / count : undefined;
  }
}

/** Ids and slices, shared by the candidate and the baseline so that one index means one item in both. */
export class ItemIndex {
  readonly ids = new IdTable();
  readonly clusters = new IdTable();
  readonly slices: string[] = [];
  readonly #sliceIndexes = new Map<string, number>();

  readonly #contents = new Map<string, string>();
  readonly #idsByContent = new Map<string, { id: string; file: string }>();

  /**
   * The item behind an id that a tool generated. Such ids follow the order of the data set, so after a shuffle or an
   * insertion it is the content that says which item of another file this is.
   */
  identify(id: string, content: string, file: string): string {
    const known = this.#contents.get(id);
    if (known === content) return id;
    const same = this.#idsByContent.get(content);
    if (same && same.file !== file) return same.id;
    const own = known === undefined ? id : `${id} #${content.slice(-8)}`;
    this.#contents.set(own, content);
    if (!same) this.#idsByContent.set(content, { id: own, file });
    return own;
  }

  sliceIndex(name: string): number {
    const known = this.#sliceIndexes.get(name);
    if (known !== undefined) return known;
    const clean = name.trim().normalize() || DEFAULT_SLICE;
    if (clean === '__proto__' || clean.length > 512 || /\p{Cs}/u.test(clean))
      refuse('evidence-invalid', `${quote(clean)} cannot name a slice.`);
    if (!this.slices.includes(clean)) this.slices.push(clean);
    if (this.slices.length > LIMITS.slices)
      refuse('too-large', `there are more than ${LIMITS.slices} slices. Map columns.slice to a coarser field.`);
    this.#sliceIndexes.set(name, this.slices.indexOf(clean));
    return this.slices.indexOf(clean);
  }
}

/** The eval items of one side, a column for each field. */
export class ItemSide {
  states = new Uint8Array(1024);
  sliceIndexes = new Uint16Array(1024);
  readonly scores = new Means();
  /** The least and the greatest score of any row. */
  readonly scoreRange = { least: Infinity, most: -Infinity };
  /** Every call's latency, and the index of its item. */
  readonly calls = { size: 0, latencies: new Float64Array(0), items: new Uint32Array(0) };
  /** For each item, its cluster's number from 1. It is empty unless some row has one. */
  clusters = new Uint32Array(0);
  /** Three counts for each item that has been repeated. */
  #repeats = new Uint32Array(0);
  readonly costs = new Means();
  readonly gradings = new Gradings();
  size = 0;
  repeats = 0;
  withoutId = 0;
  /** Some row has a score and no verdict. */
  hasUngraded = false;
  /** The file that last had the item, times 8, plus its state within that file. */
  #marks = new Uint32Array(1024);
  #file = 0;
  #tally = new Uint32Array(5);

  constructor(
    readonly names: ItemIndex,
    readonly role: string,
  ) {}

  beginFile(): void {
    this.#file++;
    this.#tally = new Uint32Array(5);
  }

  fileCounts(): Counts {
    const [, passed = 0, ungraded = 0, errored = 0, failed = 0] = this.#tally;
    return { items: passed + ungraded + errored + failed, passed, failed, errored, ...(ungraded > 0 && { ungraded }) };
  }

  add(item: EvalItem): void {
    const id = typeof item.id === 'number' ? item.id : boundedId(item.id ?? `\0${this.role} row ${++this.withoutId}`);
    const index = this.names.ids.indexOf(id);
    if (index >= this.states.length) {
      this.states = grown(this.states, index * 2);
      this.sliceIndexes = grown(this.sliceIndexes, index * 2);
      this.#marks = grown(this.#marks, index * 2);
    }
    const slice = this.names.sliceIndex(item.slice ?? DEFAULT_SLICE);
    const before = this.states[index] ?? ABSENT;
    if (before === ABSENT) this.size++;
    else if (this.sliceIndexes[index] === slice) this.repeats++;
    else {
      const both = [this.sliceIndexes[index] ?? 0, slice]
        .map((at) => label(this.names.slices[at] ?? ''))
        .join('" and "');
      refuse(
        'evidence-ambiguous',
        `the id ${quote(String(id))} is in the slices "${both}". Rows with one id are repeats of one item; give different items different ids.`,
      );
    }
    if (before !== ABSENT) this.#addRepeat(index, item.state);
    if (item.cluster !== undefined) this.#setCluster(index, item.cluster);
    this.sliceIndexes[index] = slice;
    this.states[index] = Math.max(before, item.state);

    const mark = this.#marks[index] ?? 0;
    const here = mark >>> 3 === this.#file ? mark & 7 : ABSENT;
    if (item.state > here) {
      this.#tally[here] = (this.#tally[here] ?? 0) - 1;
      this.#tally[item.state] = (this.#tally[item.state] ?? 0) + 1;
      this.#marks[index] = (this.#file << 3) | item.state;
    }
    const isErrored = item.state === ERRORED;
    if (item.grading && !isErrored) this.gradings.add(index, item.grading);
    if (item.state === UNGRADED) this.hasUngraded = true;
    if (item.score !== undefined && !isErrored) {
      this.scores.add(index, item.score);
      this.scoreRange.least = Math.min(this.scoreRange.least, item.score);
      this.scoreRange.most = Math.max(this.scoreRange.most, item.score);
    }
    // A call that failed with no time of its own may have timed out, so it is slower than any other.
    if (isErrored || item.latencyMs !== undefined)
      this.#addCall(index, isErrored ? item.latencyMs || Infinity : (item.latencyMs ?? 0));
    if (item.costUsd !== undefined) this.costs.add(index, item.costUsd);
  }

  #addRepeat(index: number, state: State): void {
    const { rows, passed, errored } = this.repeatsAt(index);
    if (index * 3 >= this.#repeats.length) this.#repeats = grown(this.#repeats, this.states.length * 3);
    this.#repeats.set([rows + 1, passed + Number(state === PASSED), errored + Number(state === ERRORED)], index * 3);
  }

  #setCluster(index: number, name: string): void {
    if (index >= this.clusters.length) this.clusters = grown(this.clusters, this.states.length);
    const cluster = this.names.clusters.indexOf(boundedId(name)) + 1;
    if (this.clusters[index] && this.clusters[index] !== cluster)
      refuse(
        'evidence-ambiguous',
        `the id ${quote(this.names.ids.idAt(index))} is in two clusters. Give different items different ids.`,
      );
    this.clusters[index] = cluster;
  }

  #addCall(index: number, latency: number): void {
    const { calls } = this;
    if (calls.size === calls.items.length) {
      calls.items = grown(calls.items, calls.size * 2 + 1024);
      calls.latencies = grown(calls.latencies, calls.items.length);
    }
    calls.items[calls.size] = index;
    calls.latencies[calls.size++] = latency;
  }

  repeatsAt(index: number): Repeats {
    const rows = index * 3 < this.#repeats.length ? this.#repeats[index * 3] : 0;
    if (rows) return { rows, passed: this.#repeats[index * 3 + 1] ?? 0, errored: this.#repeats[index * 3 + 2] ?? 0 };
    const state = this.stateAt(index);
    return { rows: Number(state !== ABSENT), passed: Number(state === PASSED), errored: Number(state === ERRORED) };
  }

  stateAt(index: number): number {
    return index < this.states.length ? (this.states[index] ?? ABSENT) : ABSENT;
  }
}

export function gradeScore(score: number, { passAt, lowerIsBetter }: Pick<Columns, 'passAt' | 'lowerIsBetter'>): State {
  if (passAt === undefined) return UNGRADED;
  return (lowerIsBetter ? score <= passAt : score >= passAt) ? PASSED : FAILED;
}

export const boundedId = (id: string): string =>
  id.length <= LIMITS.idLength
    ? id
    : refuse('too-large', `the id ${quote(id)} is longer than ${LIMITS.idLength} characters.`);

/** A row without an id goes by its number. */
export const shownId = (id: string): string => id.replace(/^\0\w+ /, '');
