import { refuse } from '../../core/errors.js';
import { sortedSet } from '../../core/order.js';
import { quote, quoteSome } from '../../core/text.js';
import type { Reading } from '../reading.js';

/** Keeps the rows of the one prompt, provider or filter that the caller chose. Several are never pooled unasked. */
export function chooseArm<Row>(
  rows: Row[],
  key: 'prompt' | 'provider' | 'filter',
  namesOf: (row: Row) => string[],
  reading: Reading,
): Row[] {
  const arms = sortedSet(rows.map((row) => namesOf(row)[0] ?? ''));
  const wanted = reading.columns[key];
  if (arms.length < 2) {
    // Not a refusal: a baseline often has the one prompt or provider that the candidate replaces.
    if (wanted !== undefined && arms[0] && !rows.some((row) => namesOf(row).some((name) => name.includes(wanted))))
      reading.warn(`${reading.name} has only the ${key} ${quote(arms[0])}, not ${quote(wanted)}. It was used.`);
    return rows;
  }
  if (wanted === undefined) {
    reading.ambiguous(
      `${reading.name} has ${arms.length} ${key}s (${quoteSome(arms, 6)}), which must not be pooled. Choose one with columns.${key}.`,
    );
    return rows;
  }
  const exact = rows.filter((row) => namesOf(row).includes(wanted));
  const kept = exact.length > 0 ? exact : rows.filter((row) => namesOf(row)[0]?.includes(wanted));
  if (new Set(kept.map((row) => namesOf(row)[0])).size !== 1) {
    refuse(
      'evidence-ambiguous',
      `${reading.name}: the ${key} ${quote(wanted)} in the columns must match exactly one of ${quoteSome(arms, 6)}.`,
    );
  }
  return kept;
}
