// Values as JSON, in the shapes of ../values.ts.

/** How each object was made: the call that returned it, and the calls of its methods since. */
export const histories = new WeakMap();

const MOST_PARTS = 400;
const MOST_DEPTH = 8;
const MOST_ITEMS = 50;
const MOST_LENGTH = 2000;

export class Unfit extends Error {}

const kindOf = (value) => Object.prototype.toString.call(value).slice(8, -1);
export const isObject = (value) => typeof value === 'object' && value !== null;
export const isPlain = (value) =>
  kindOf(value) === 'Object' && !Object.getPrototypeOf(Object.getPrototypeOf(value) || Object.prototype);

export function digest(text) {
  let hash = 0;
  for (let at = 0; at < text.length; at++) hash = (Math.imul(hash, 31) + text.charCodeAt(at)) | 0;
  return { t: 'printed', v: `<${text.length} characters, digest ${hash >>> 0}>` };
}

function firstOf(iterable) {
  const items = [];
  for (const item of iterable) if (items.push(item) >= MOST_ITEMS) break;
  return items;
}

/** An instance counts for what it prints, and for its public fields that are plain values. */
function instance(value) {
  const isShown = ([key, field]) => !key.startsWith('_') && !isObject(field) && typeof field !== 'function';
  const text = typeof value.toString === 'function' ? String(value.toString()) : '[object';
  return [...(text.startsWith('[object') ? [] : [['toString()', text]]), ...Object.entries(value).filter(isShown)];
}

/** `use` is 'argument' for what must be built again, 'seen' for a result that a test still needs, or 'result'. */
export function encode(root, use) {
  let parts = 0;
  const refuse = (why) => {
    if (use !== 'result') throw new Unfit(why);
    return { t: 'printed', v: '…' };
  };
  function visit(value, depth) {
    if (++parts > MOST_PARTS || depth > MOST_DEPTH) return refuse('large');
    const all = (items) => Array.from(items, (item) => visit(item, depth + 1));
    if (typeof value === 'string' && value.length > MOST_LENGTH)
      return use === 'argument' ? refuse('large') : digest(value);
    if (value === null || typeof value === 'string' || typeof value === 'boolean') return value;
    if (typeof value === 'number' && Number.isFinite(value)) return value + 0;
    if (typeof value === 'number' || value === undefined) return { t: 'word', v: String(value) };
    if (typeof value === 'bigint') return { t: 'big', v: String(value) };
    if (!isObject(value)) return use === 'argument' ? refuse('callback') : { t: 'printed', v: `<${typeof value}>` };
    const history = use === 'argument' && histories.get(value);
    if (history) return { t: 'made', call: history.call, later: [...history.later] };
    if (value.length > MOST_PARTS || value.size > MOST_PARTS) return refuse('large');
    if (Array.isArray(value)) return all(value);
    const kind = kindOf(value);
    if (kind === 'Date') return { t: 'datetime', v: Number.isNaN(value.getTime()) ? '' : value.toISOString() };
    if (kind === 'RegExp') return { t: 'regexp', v: String(value) };
    if (kind === 'URL') return { t: 'url', v: value.href };
    if (kind === 'Set') return { t: 'set', items: all(value) };
    if (kind === 'Map') return { t: 'map', entries: Array.from(value, all) };
    if (Buffer.isBuffer(value)) return { t: 'bytes', v: value.toString('latin1') };
    const isIterable = typeof value[Symbol.iterator] === 'function';
    if (isPlain(value) && !isIterable) {
      const fields = Object.values(Object.getOwnPropertyDescriptors(value));
      if (use !== 'result' && fields.some((field) => field.get)) return refuse('callback');
      return { t: 'record', entries: Object.entries(value).map(all) };
    }
    if (use === 'argument' || (use === 'seen' && isIterable)) return refuse('object');
    if (isIterable) return { t: 'iterator', items: all(firstOf(value)) };
    return { t: 'object', entries: instance(value).map(all) };
  }
  return visit(root, 0);
}

const WORDS = { undefined: undefined, NaN: Number.NaN, Infinity: Infinity, '-Infinity': -Infinity };

/** `make` gives the object of a history. */
export async function decode(value, make) {
  if (!isObject(value)) return value;
  async function all(items) {
    const built = [];
    for (const item of items) built.push(await decode(item, make));
    return built;
  }
  if (Array.isArray(value)) return all(value);
  const { t, v, items, entries } = value;
  if (t === 'made') return make(value);
  if (items) return new Set(await all(items));
  if (entries) return t === 'map' ? new Map(await all(entries)) : Object.fromEntries(await all(entries));
  if (t === 'regexp') return new RegExp(v.slice(1, v.lastIndexOf('/')), v.slice(v.lastIndexOf('/') + 1));
  const builders = {
    big: BigInt,
    datetime: () => new Date(v),
    url: () => new URL(v),
    bytes: () => Buffer.from(v, 'latin1'),
  };
  return t === 'word' ? WORDS[v] : builders[t](v);
}

export const failureOf = (error, own) => ({
  error: String(error?.name ?? typeof error),
  message: String(error?.message ?? error).slice(0, MOST_LENGTH),
  own,
});
