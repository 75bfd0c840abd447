import { isObject, own } from '../../core/json.js';
import { follow } from '../../core/json-pointer.js';
import { label, quote, quoteSome } from '../../core/text.js';
import type { Observation } from '../../gates/metrics.js';
import { splitMetric } from '../../packs/provider.js';
import type { NamedValue } from '../../policy/policy.js';
import type { Details } from '../../verdict/details.js';
import type { Counts } from '../counts.js';
import type { EvidenceProvider, Tables } from '../provider.js';
import { pooledOnly } from '../provider.js';
import type { Reading } from '../reading.js';
import { worsening } from '../tables/eval-costs.js';

/** For each name, the numbers that its pointer led to, and what stood in the place of any other. */
type Found = Map<string, { numbers: number[]; problems: string[] }>;

const numberTables: Tables<Found> = () => ({ candidate: new Map(), baseline: new Map() });

const describe = (value: unknown) => {
  if (Array.isArray(value)) return `a list of ${value.length}`;
  return isObject(value)
    ? `an object with ${quoteSome(Object.keys(value), 8) || 'no keys'}`
    : label(JSON.stringify(value) ?? 'nothing', 80);
};

/** Any JSON document, for the values that the policy says it holds. */
export function readNumbers(document: unknown, reading: Reading): Counts {
  const table = reading.table(numberTables);
  let values = 0;
  for (const [name, { pointer }] of reading.values) {
    const found = table.get(name) ?? { numbers: [], problems: [] };
    table.set(name, found);
    for (const { place, value, lacks } of follow(document, pointer)) {
      const where = `${reading.name} has ${describe(value)} at ${quote(place || '/')}`;
      if (lacks !== undefined) found.problems.push(`${where}, and no ${quote(lacks)} in it.`);
      else if (typeof value !== 'number' || !Number.isFinite(value))
        found.problems.push(`${where}, which is not a number.`);
      else found.numbers.push(value);
    }
    values += Number(found.problems.length === 0);
  }
  return { files: 1, values };
}

const sumOf = (numbers: readonly number[]) => numbers.reduce((sum, value) => sum + value, 0);
const TAKES = {
  max: (numbers: number[]) => numbers.reduce((a, b) => Math.max(a, b)),
  min: (numbers: number[]) => numbers.reduce((a, b) => Math.min(a, b)),
  sum: sumOf,
  mean: (numbers: number[]) => sumOf(numbers) / numbers.length,
};

/** The value, or why there is none. */
function valueIn(table: Found, name: string, { take }: NamedValue, side: string): number | string {
  const { numbers = [], problems = [] } = table.get(name) ?? {};
  if (problems[0] || numbers.length === 0) return problems[0] ?? `The ${side} has no file with it.`;
  if (!take) return numbers.length === 1 ? (numbers[0] ?? 0) : 'Several files have it, so it needs "take".';
  // Fifteen digits drop the rounding error of a sum, which would fail a value exactly at its limit.
  return Number(TAKES[take](numbers).toPrecision(15));
}

export const numbersProvider: EvidenceProvider = {
  id: 'numbers/v1',
  sourceDigest: 'sha256:783fa03286d905dec8f5a21d4d7d63ab55e3740c9b4ce047f1c7d294fb3e4615',
  since: 2,
  reads: 'a number that the policy names under evidence.numbers.values',
  pooledOnly: true,
  takesNames: true,
  resultCount: 'files',
  metrics: {
    value: { kind: 'scalar' },
    worsening: { kind: 'scalar', inBps: true, needs: 'a baseline', needsBaseline: true },
  },
  measure(evidence, { wanted }) {
    if (!evidence.has(this.id, 'candidate')) return undefined;
    const { candidate, baseline } = evidence.tables(numberTables);
    const names = Object.keys(evidence.values);
    const metrics: Record<string, Observation> = {};
    const culprits: Details = {};
    for (const full of wanted) {
      const { metric, name = names.length === 1 ? names[0] : undefined } = splitMetric(full);
      const named = own(evidence.values, name ?? '');
      if (!name || !named) continue;
      const { unit, higherIsBetter } = named;
      const now = valueIn(candidate, name, named, 'candidate');
      const before = metric === 'value' ? 0 : valueIn(baseline, name, named, 'baseline');
      if (typeof now === 'string' || typeof before === 'string') {
        metrics[full] = { n: 1, value: null };
        culprits[full] = [{ name, text: String(typeof now === 'string' ? now : before) }];
      } else
        metrics[full] = {
          n: 1,
          ...(unit && { unit }),
          ...(metric === 'value'
            ? { value: now }
            : { value: worsening(now, before, higherIsBetter), compared: { now, before } }),
        };
    }
    return { metrics: pooledOnly(metrics), culprits };
  },
};
