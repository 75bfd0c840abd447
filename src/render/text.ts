import { isObject, type JsonObject } from '../core/json.js';
import { label } from '../core/text.js';

const isEmpty = (value: unknown) =>
  value === undefined || value === null || (typeof value === 'object' && Object.keys(value).length === 0);
const entriesOf = (value: JsonObject) => Object.entries(value).filter(([, child]) => !isEmpty(child));

function inline(value: unknown, nested = false): string {
  if (Array.isArray(value)) return `[${value.map((item) => inline(item, true)).join(', ')}]`;
  if (isObject(value)) {
    const fields = entriesOf(value)
      .map(([key, child]) => `${label(key)}=${inline(child, true)}`)
      .join(' ');
    return nested ? `{${fields}}` : fields;
  }
  // Quoting keeps a name from a user's file from passing for another field.
  if (typeof value === 'string')
    return nested && !/^[\w:./@-]+$/.test(value) ? JSON.stringify(label(value, Infinity)) : label(value, Infinity);
  return String(value);
}

const ANSWERS = ['decision', 'ok', 'accepted', 'code'];

/** A result that opens with an answer goes on with what to do about it, and only then with the details. */
export function inReadingOrder(entries: [string, unknown][]): [string, unknown][] {
  const details = entries.findIndex(([key]) => !ANSWERS.includes(key));
  const next = entries.find(([key]) => key === 'next');
  if (!next || details < 1) return entries;
  return entries.filter((entry) => entry !== next).toSpliced(details, 0, next);
}

/** A result as text that says all that the structured form does. */
export function renderText(result: JsonObject): string {
  return inReadingOrder(entriesOf(result))
    .map(([key, value]) => {
      if (key === 'markdown' && typeof value === 'string') return `markdown:\n${value}`;
      if (!Array.isArray(value) || value.every((item) => typeof item === 'number')) return `${key}: ${inline(value)}`;
      return [`${key}:`, ...value.map((item) => `- ${inline(item)}`)].join('\n');
    })
    .join('\n');
}
