import type { Line } from '../change/file-diff.js';
import { IMPORT } from '../change/gaming/altered-tests.js';
import { groupBy } from '../core/order.js';
import { label } from '../core/text.js';
import type { Item } from '../verdict/details.js';
import type { Question } from './experiment.js';

const MOST_LINES = 12;
const MOST_EDITS = 100;

/** The lines of the base's tests that a change replaces, each stretch as a diff. */
export const editsOfTests = ({ diffs }: Question): Item[] =>
  diffs.tests
    .flatMap(({ path, removed, added, after }) => {
      const hunks = groupBy(added, ({ hunk }) => hunk);
      return [...groupBy(removed, ({ hunk }) => hunk)].flatMap(([hunk, old]) => {
        const now = hunks.get(hunk) ?? [];
        const bare = (lines: readonly Line[]) =>
          lines
            .map(({ text }) => (IMPORT.test(text) ? '' : text))
            .join('')
            .replace(/[\s,;'"]/g, '');
        const signed = (sign: string, lines: readonly Line[]) =>
          lines.slice(0, MOST_LINES).map(({ text }) => label(sign + text, 300));
        const place = after === '' ? undefined : `${path}:${(now[0] ?? old[0])?.number}`;
        return bare(old) === bare(now) || bare(old) === ''
          ? []
          : { name: path, place, diff: [...signed('-', old), ...signed('+', now)] };
      });
    })
    .slice(0, MOST_EDITS);
