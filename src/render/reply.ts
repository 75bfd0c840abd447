import { isObject, type JsonObject } from '../core/json.js';
import { LIMITS } from '../core/limits.js';
import { label } from '../core/text.js';
import { inReadingOrder, renderText } from './text.js';

const bytesOf = (value: unknown) => Buffer.byteLength(JSON.stringify(value));
const MOST_ENTRIES = 400;

/** A smaller value: fewer entries if there are several of a size, else the same with its largest part made smaller. */
function shrink(value: unknown): unknown {
  if (typeof value === 'string') return `${value.slice(0, Math.floor(value.length * 0.7)).replace(/\p{Cs}$/u, '')}…`;
  if (typeof value !== 'object' || value === null) return value;
  const entries = Object.entries(value);
  const sizes = entries.map(([, child]) => bytesOf(child));
  const largest = sizes.indexOf(Math.max(...sizes));
  const dominant = (sizes[largest] ?? 0) > 600 && (sizes[largest] ?? 0) * 3 > bytesOf(value);
  const kept = dominant
    ? entries.map(([key, child], at) => [key, at === largest ? shrink(child) : child] as const)
    : entries.slice(0, Math.floor(entries.length * 0.8));
  return Array.isArray(value) ? kept.map(([, child]) => child) : Object.fromEntries(kept);
}

/** A result within the size that clients take, in both forms. `truncated` gives the full length of whatever was cut. */
export function fitReply(result: JsonObject): { structured: JsonObject; text: string } {
  const truncated: Record<string, number> = {};
  const note = (key: string) => {
    const whole = result[key];
    truncated[key] = typeof whole === 'string' ? whole.length : Object.keys(whole ?? {}).length;
  };
  const capped = inReadingOrder(Object.entries(result)).map(([key, value]) => {
    if (!Array.isArray(value) || value.length <= MOST_ENTRIES) return [key, value];
    note(key);
    return [key, value.slice(0, MOST_ENTRIES)];
  });
  const fields: JsonObject = JSON.parse(JSON.stringify(Object.fromEntries(capped)));
  for (;;) {
    const structured = Object.keys(truncated).length > 0 ? { ...fields, truncated } : fields;
    const text = renderText(structured);
    if (Math.max(bytesOf(structured), Buffer.byteLength(text)) <= LIMITS.replyBytes) return { structured, text };
    // Advice is what a caller needs most, so it is the last to be cut.
    const weight = (key: string) => bytesOf(fields[key]) / (key === 'next' ? 3 : 1);
    const [key = ''] = Object.keys(fields).sort((a, b) => weight(b) - weight(a));
    note(key);
    fields[key] = shrink(fields[key]);
    if (isObject(fields[key]) && Object.keys(fields[key]).length === 0) delete fields[key];
  }
}

export const fitRefusal = (text: string): string => label(text, 2_400);
