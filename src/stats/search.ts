/** The least integer in [low, high] that satisfies a monotone test, or high + 1 if none does. */
export function leastInteger(low: number, high: number, holds: (value: number) => boolean): number {
  let from = low;
  let to = high + 1;
  while (from < to) {
    const middle = Math.floor((from + to) / 2);
    if (holds(middle)) to = middle;
    else from = middle + 1;
  }
  return from;
}

/** The same for a test that is cheaper at small values: doubles up from `low`. Undefined if none up to `high` holds. */
export function leastByDoubling(low: number, high: number, holds: (value: number) => boolean): number | undefined {
  for (let from = low, to = low; from <= high; from = to + 1, to = Math.min(high, to * 2 + 1)) {
    if (holds(to)) return leastInteger(from, to - 1, holds);
  }
  return undefined;
}
