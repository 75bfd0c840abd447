import { groupBy } from '../../core/order.js';
import { asData, label } from '../../core/text.js';
import type { Item } from '../../verdict/details.js';
import type { Counts } from '../counts.js';
import { NO_SECRETS, type Redactor } from '../secrets.js';

export interface Suppression {
  rule: string;
  /** The file here, or undefined if it is not in the repository now. */
  file: string | undefined;
  place: string;
  message: string;
}

const EXAMPLES_KEPT = 200;

export class FindingTable {
  readonly counts: Counts = {};
  readonly suppressions: Suppression[] = [];
  /** Some report is of a format that does not list what was suppressed. */
  hidesSuppressions = false;

  readonly examples: Record<'error' | 'warning', Item[]> = { error: [], warning: [] };

  /** Keeps the first findings of each level, to show. */
  #redactor = NO_SECRETS;

  beginFile(redactor: Redactor): void {
    this.#redactor = redactor;
  }

  show(level: string, { rule, place, message }: Omit<Suppression, 'file'>): void {
    const shown = level === 'error' || level === 'warning' ? this.examples[level] : undefined;
    if (shown && shown.length < EXAMPLES_KEPT)
      shown.push({
        name: rule,
        place: place || undefined,
        text: message && asData(label(this.#redactor.text(message), 400)),
      });
  }

  /** The suppressions that a baseline lacks. Lines move with every edit, so one is known by its rule, file and message. */
  newSince(baseline: FindingTable): Suppression[] {
    const keyOf = ({ rule, message }: Suppression, file = '') => `${rule} ${file} ${message.replace(/\d+/g, '')}`;
    const earlier = groupBy(baseline.suppressions, (one) => keyOf(one, one.file));
    // One whose file is gone may have moved with its code.
    return this.suppressions
      .filter((one) => !earlier.get(keyOf(one, one.file))?.pop())
      .filter((one) => !earlier.get(keyOf(one))?.pop());
  }
}
