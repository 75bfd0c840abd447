import { refuse } from '../../core/errors.js';
import { dig, isObject, type JsonObject, own } from '../../core/json.js';
import { quote } from '../../core/text.js';
import type { Columns } from '../../packs/columns.js';
import type { EvalItem } from '../tables/items.js';
import { ERRORED, FAILED, gradeScore, PASSED, type State } from '../tables/items.js';

/** A field name without the case, spaces and punctuation that people vary. */
export const looseName = (name: string): string => name.toLowerCase().replace(/[^\p{L}\p{N}]/gu, '');

/** Reads `a.b` as one key if the row has it, else as a path; in either case whatever the letter case. */
export function fieldOf(row: JsonObject, name: string): unknown {
  const exact = own(row, name) ?? dig(row, ...name.split('.'));
  if (exact !== undefined) return exact;
  const loose = (value: unknown, key: string) =>
    isObject(value) ? Object.entries(value).find(([other]) => looseName(other) === looseName(key))?.[1] : undefined;
  return loose(row, name) ?? name.split('.').reduce(loose, row);
}

const spelled = (state: State, words: string) => words.split(' ').map((word) => [word, state] as const);
const STATES = new Map<string, State>([
  ...spelled(
    PASSED,
    'true t 1 1.0 1,0 yes y pass passed ok success succeeded correct resolved ✓ ✔ ✅ wahr vrai verdadero',
  ),
  ...spelled(FAILED, 'false f 0 0.0 0,0 no n fail failed failure incorrect wrong unresolved ✗ ✘ ❌ falsch faux falso'),
  ...spelled(ERRORED, 'error errored timeout skip skipped cancelled canceled null none nan n/a na #n/a - '),
]);

export function stateIn(value: unknown): State | undefined {
  if (value === true) return PASSED;
  if (value === false) return FAILED;
  if (value === null || value === undefined) return ERRORED;
  return typeof value === 'object' ? undefined : STATES.get(String(value).trim().toLowerCase());
}

export function reportsError(value: unknown): boolean {
  if (isObject(value) || Array.isArray(value)) return Object.keys(value).length > 0;
  return Boolean(value) && !/^(|false|0|no|none|null|nan|n\/a|-)$/i.test(String(value).trim());
}

export function textOf(value: unknown, field: string): string | undefined {
  if (typeof value === 'string') return value.trim() || undefined;
  if (value === null || value === undefined) return undefined;
  if (typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER)
    refuse('evidence-invalid', `the ${field} is too large a number to keep exactly; write it as text.`);
  return typeof value === 'object'
    ? refuse('evidence-invalid', `the ${field} must be text or a number.`)
    : String(value);
}

/** A number as spreadsheets write it: either decimal mark, digit groups, a currency sign or a percent. */
export function numberOf(value: unknown, field: string, commaIsDecimal = false): number | undefined {
  if (typeof value === 'number' && Number.isFinite(value)) return value;
  if (typeof value === 'boolean') return Number(value);
  if (value === null || value === undefined) return undefined;
  const original = typeof value === 'string' ? value : typeof value;
  let text = original.replace(/[\s$'’]|USD|ms$/gi, '').replace('−', '-');
  if (/^(|-|n\/?a|#n\/a|nan|null|none)$/i.test(text)) return undefined;
  const scale = text.endsWith('%') ? 'e-2' : '';
  text = text.replace(/%$/, '');
  if (commaIsDecimal ? /^[1-9]\d{0,2}\.\d{3}$/.test(text) : /^[1-9]\d{0,2},\d{3}$/.test(text)) {
    refuse(
      'evidence-ambiguous',
      `the ${field} ${quote(original)} could have a decimal mark or a thousands separator. Save numbers without digit groups.`,
    );
  }
  if (/^-?\d{1,3}(,\d{3})+\.\d+$|^-?\d{1,3}(,\d{3}){2,}$/.test(text)) text = text.replaceAll(',', '');
  else if (/^-?\d{1,3}(\.\d{3})+,\d+$|^-?\d{1,3}(\.\d{3}){2,}$/.test(text)) text = text.replaceAll('.', '');
  const number = /^[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?$/i.test(text)
    ? Number(text.replace(',', '.') + scale)
    : Number.NaN;
  return Number.isFinite(number)
    ? number
    : refuse('evidence-invalid', `the ${field} ${quote(original)} is not a number.`);
}

/** An item's slice and cluster, from the first of some objects that has the field which the columns name. */
export function groupsIn(
  places: readonly unknown[],
  { slice, cluster }: Columns,
  usualSlice: string | undefined,
): Pick<EvalItem, 'slice' | 'cluster'> {
  const find = (name: string | undefined, what: string) =>
    name === undefined
      ? undefined
      : textOf(
          places
            .filter(isObject)
            .map((place) => fieldOf(place, name))
            .find((value) => value !== undefined),
          what,
        );
  return { slice: find(slice, 'slice') ?? usualSlice, cluster: find(cluster, 'cluster') };
}

/** A benchmark's metric of 0 or 1 is its own verdict. Any other needs a cut. */
export function gradeMetric(score: number | undefined, columns: Columns): State {
  if (score === undefined) return ERRORED;
  const isBinary = columns.passAt === undefined && (score === 0 || score === 1);
  return gradeScore(score, isBinary ? { ...columns, passAt: Number(!columns.lowerIsBetter) } : columns);
}
