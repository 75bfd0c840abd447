/**
 * Values by path, over a sorted list. Scans ask for paths in order, so a lookup is usually one comparison with the next
 * key. Building a `Map` of a hundred thousand paths, and hashing each again to find it, costs several times as much.
 */
export class PathMap<Value> {
  #last = -1;

  /** `paths` are distinct and in code-unit order. */
  constructor(
    readonly paths: readonly string[] = [],
    readonly valueAt: (at: number) => Value | undefined = () => undefined,
  ) {}

  /** From paths in any order. Of several with one name, the last stands. */
  static from<Value>(paths: readonly string[], valueAt: (at: number) => Value | undefined): PathMap<Value> {
    if (paths.every((path, at) => at === 0 || (paths[at - 1] ?? '') < path)) return new PathMap(paths, valueAt);
    const places = new Map(paths.map((path, at) => [path, at]));
    const sorted = [...places.keys()].sort();
    return new PathMap(sorted, (at) => valueAt(places.get(sorted[at] ?? '') ?? -1));
  }

  get size(): number {
    return this.paths.length;
  }

  /** The place of the first path that is not before this one. */
  #seek(path: string): number {
    let low = 0;
    let high = this.paths.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.paths[middle] ?? '') < path) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  indexOf(path: string): number {
    if (this.paths[this.#last + 1] === path) return ++this.#last;
    const at = this.#seek(path);
    const found = this.paths[at] === path;
    this.#last = found ? at : at - 1;
    return found ? at : -1;
  }

  has(path: string): boolean {
    return this.indexOf(path) >= 0;
  }

  get(path: string): Value | undefined {
    const at = this.indexOf(path);
    return at < 0 ? undefined : this.valueAt(at);
  }

  /** The paths that start with some text. */
  startingWith(start: string): string[] {
    return this.paths.slice(this.#seek(start), this.#seek(`${start}\uffff`));
  }

  keys(): readonly string[] {
    return this.paths;
  }

  *[Symbol.iterator](): Generator<[string, Value]> {
    for (let at = 0; at < this.paths.length; at++) {
      const value = this.valueAt(at);
      if (value !== undefined) yield [this.paths[at] ?? '', value];
    }
  }
}
