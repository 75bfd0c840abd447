import { groupBy } from '../../core/order.js';
import { quote } from '../../core/text.js';

const SHARD = /(\d{1,4})[-_. ]?of[-_. ]?(\d{1,4})(?!\d)/i;

/** For files that are named as one of several, a sentence on each set that lacks some. Shards may count from 0 or 1. */
export function lostShards(paths: readonly string[]): string[] {
  const shards = paths.flatMap((path) => {
    const [text, number, count] = SHARD.exec(path) ?? [];
    return text
      ? [{ path, set: `${path.slice(0, path.indexOf(text))} ${count}`, number: Number(number), count: Number(count) }]
      : [];
  });
  return [...groupBy(shards, ({ set }) => set).values()].flatMap((set) => {
    const present = new Set(set.map(({ number }) => number));
    const { path = '', count = 0 } = set[0] ?? {};
    const absent = Array.from({ length: count }, (_, at) => at + Number(!present.has(0))).filter(
      (number) => !present.has(number),
    );
    return present.size < count && Math.max(...present) <= count
      ? `${quote(path)} is one of ${count} shards, and there is no file of shard ${absent.slice(0, 10).join(', ')}`
      : [];
  });
}
