import { distinctBy, inTurns } from '../../core/order.js';
import type { Atom, Call, Made, Mapping, Value } from '../../languages/calls/values.js';
import { isTagged } from '../../languages/calls/values.js';

// Calls that are one step from a call that a test made. Each value keeps its type, and the order is fixed.

/** What a step may draw on. */
export interface Stock {
  /** From the code, those of changed lines first. */
  words: readonly string[];
  numbers: readonly number[];
  /** The other calls that tests made of the same function. */
  others: readonly Call[];
  /** Each seed starts at another place in a long list of steps, so that few steps of many seeds cover it. */
  turn: number;
  /** Whether a function that takes a list should take an iterator too. */
  takesIterators: boolean;
}

interface Around extends Stock {
  /** Values from the same call, and from the same place in others. */
  peers: readonly Value[];
  depth: number;
}

const MOST_DEPTH = 4;
const MOST_PARTS = 8;
const MOST_TOKENS = 24;
const MOST_OF_A_KIND = 60;
const DAY_MS = 86_400_000;

const turned = <T>(list: readonly T[], by: number): T[] =>
  [...list.slice(by % (list.length || 1)), ...list].slice(0, list.length);

/** The kinds of step take turns. */
const mixed = <T>(kinds: readonly (readonly T[])[], { turn }: Stock): T[] =>
  inTurns(kinds.map((kind) => turned(kind, turn * 11).slice(0, MOST_OF_A_KIND)));

function kindOf(value: Value): string {
  if (isTagged(value)) return value.t === 'made' ? value.call.fn : value.t;
  return Array.isArray(value) ? 'list' : String(value === null || typeof value);
}

function nearNumbers(number: number, around: Around): number[] {
  const size = Math.max(1e3, ...[number, ...around.peers].map((one) => (typeof one === 'number' ? Math.abs(one) : 0)));
  const powers = Array.from({ length: Math.min(15, Math.ceil(Math.log10(size)) + 1) }, (_, at) => 10 ** (at + 1));
  const withEdges = (list: readonly number[]) => mixed([list.flatMap((one) => [one, one - 1, one + 1])], around);
  const fractions = Number.isInteger(number) ? [] : [Math.round(number), Math.floor(number) + 0.5];
  const plain = [0, -number, number + 1, number - 1, number * 2, 1, -1, ...fractions];
  const literals = around.numbers.filter((one) => Number.isInteger(one) || !Number.isInteger(number));
  return inTurns([plain, withEdges(literals), withEdges(powers)]).map((one) => one + 0);
}

function nearTexts(text: string, around: Around): string[] {
  const tokens = text.match(/\p{L}+|\d+|./gsu) ?? [];
  const places = turned([...tokens.keys()], around.turn).slice(0, MOST_TOKENS);
  const put = (at: number, taken: number, ...more: string[]) => tokens.toSpliced(at, taken, ...more).join('');
  const texts = around.peers.filter((peer) => typeof peer === 'string');
  const { words } = around;
  const first = words.slice(0, 6);
  return mixed(
    [
      [
        '',
        text.slice(1),
        text.slice(0, -1),
        text.toUpperCase(),
        text.toLowerCase(),
        ` ${text}`,
        `${text} `,
        text + text,
      ],
      places.map((at) => put(at, 1)),
      places.map((at) => put(at, 0, tokens[at] ?? '')),
      places.flatMap((at) => [tokens.slice(0, at).join(''), tokens.slice(at).join('')]),
      places.flatMap((at) =>
        /^\d{1,9}$/.test(tokens[at] ?? '')
          ? [Number(tokens[at]) + 1, 0].map((number) => put(at, 1, String(number)))
          : [],
      ),
      words.flatMap((word) => [word, text + word, word + text]),
      first.flatMap((word) => [text + word, word + text]),
      first.flatMap((word) => places.map((at) => put(at, 0, word))),
      first.flatMap((word) => places.map((at) => put(at, 1, word))),
      texts.flatMap((peer) => [text + peer, text.slice(0, text.length / 2) + peer.slice(peer.length / 2)]),
    ],
    around,
  );
}

function nearAtoms({ t, v }: Atom, around: Around): Value[] {
  const each = (texts: readonly (string | number | bigint)[]) => texts.map((text) => ({ t, v: String(text) }));
  if (t === 'bytes') return each(nearTexts(v, around));
  if (t === 'big' && /^-?\d+$/.test(v))
    return each([BigInt(v) + 1n, BigInt(v) - 1n, -BigInt(v), BigInt(v) * 2n, 10n ** BigInt(v.length - 1) - 1n]);
  if ((t === 'float' || t === 'decimal' || t === 'seconds') && Number.isFinite(Number(v)))
    return each(nearNumbers(Number(v), around).map((one) => (/^-?\d+$/.test(`${one}`) ? `${one}.0` : one)));
  const day = Date.parse(v.slice(0, 10));
  if ((t !== 'date' && t !== 'datetime') || Number.isNaN(day)) return [];
  return each([1, -1].map((days) => new Date(day + days * DAY_MS).toISOString().slice(0, 10) + v.slice(10)));
}

/** The list with one of its members changed. */
const withOneChanged = <T>(list: readonly T[], near: (member: T, at: number) => T[]): T[][] =>
  inTurns(list.slice(0, MOST_PARTS).map((member, at) => near(member, at).map((other) => list.with(at, other))));

const shortened = <T>(list: readonly T[]): T[][] => list.slice(0, MOST_PARTS).map((_, at) => list.toSpliced(at, 1));

function nearLists(list: readonly Value[], around: Around): Value[][] {
  const inner = { ...around, peers: list.slice(0, MOST_PARTS), depth: around.depth + 1 };
  const reshaped = [
    [],
    list.slice(0, 1),
    list.toReversed(),
    [...list, ...list.slice(-1)],
    [...list, ...list.slice(0, 1)],
  ];
  return inTurns([reshaped, shortened(list), withOneChanged(list, (member) => nearValues(member, inner))]);
}

function nearMappings({ t, entries }: Mapping, around: Around): Mapping[] {
  const ofPeers = around.peers.flatMap((peer) =>
    isTagged(peer) && 'entries' in peer && peer.t === t ? peer.entries : [],
  );
  const isAt =
    (key: Value) =>
    ([other]: [Value, Value]) =>
      JSON.stringify(other) === JSON.stringify(key);
  const changed = withOneChanged(entries, ([key, value]) => {
    const peers = ofPeers.filter(isAt(key)).map(([, peer]) => peer);
    return nearValues(value, { ...around, peers, depth: around.depth + 1 }).map((other): [Value, Value] => [
      key,
      other,
    ]);
  });
  const added = ofPeers.filter(([key]) => !entries.some(isAt(key))).map((entry) => [...entries, entry]);
  return inTurns([[[]], shortened(entries), changed, mixed([added], around)]).map((other) => ({ t, entries: other }));
}

function nearMade(made: Made, around: Around): Made[] {
  const { call, later } = made;
  const others = around.peers.flatMap((peer) =>
    isTagged(peer) && peer.t === 'made' && peer.call.fn === call.fn ? peer.call : [],
  );
  const near = (one: Call) => nearCalls(one, { ...around, others: one === call ? others : [] }, around.depth + 1);
  const steps = later.some(({ io }) => io)
    ? []
    : [...shortened(later), [...later, ...later.slice(-1)], ...withOneChanged(later, near)];
  return inTurns([
    near(call).map((other) => ({ ...made, call: other })),
    steps.map((other) => ({ ...made, later: other })),
  ]);
}

function nearOwn(value: Value, around: Around): Value[] {
  if (typeof value === 'boolean') return [!value];
  if (typeof value === 'number') return nearNumbers(value, around);
  if (typeof value === 'string') return nearTexts(value, around);
  if (Array.isArray(value)) {
    const lists: Value[] = nearLists(value, around);
    return around.takesIterators && around.depth === 0 ? lists.toSpliced(3, 0, { t: 'iterator', items: value }) : lists;
  }
  if (value === null) return [];
  if ('v' in value) return nearAtoms(value, around);
  if ('entries' in value) return nearMappings(value, around);
  if ('call' in value) return nearMade(value, around);
  const { t, items } = value;
  // A tuple of mixed types is a record, and a range has three numbers.
  const isFixed = t === 'range' || (t === 'tuple' && new Set(items.map(kindOf)).size > 1);
  const inner = { ...around, peers: [], depth: around.depth + 1 };
  const lists = isFixed
    ? withOneChanged(items, (item) => nearValues(item, inner).slice(0, 8))
    : nearLists(items, around);
  return lists.map((other) => ({ t, items: other }));
}

function nearValues(value: Value, around: Around): Value[] {
  if (around.depth > MOST_DEPTH) return [];
  const borrowed = around.peers.filter((peer) => kindOf(peer) === kindOf(value));
  const own = nearOwn(value, around).slice(0, around.depth > 0 ? (2 * MOST_OF_A_KIND) / around.depth ** 2 : undefined);
  return [...inTurns([own.slice(0, 8), borrowed.slice(0, 4)]), ...own.slice(8), ...borrowed.slice(4)];
}

const isNamed = (value: Value | undefined) => value !== undefined && kindOf(value) === 'named';

function nearCalls(call: Call, stock: Stock, depth: number): Call[] {
  if (call.io || depth > MOST_DEPTH) return [];
  const { args, self } = call;
  const others = turned(stock.others, stock.turn).slice(0, 16);
  const at = (place: number) =>
    others.flatMap((other) => (isNamed(args[place]) ? other.args.filter(isNamed) : other.args.slice(place, place + 1)));
  const changed = withOneChanged(args, (value, place) =>
    nearValues(value, {
      ...stock,
      depth,
      peers: distinctBy([...args.toSpliced(place, 1), ...at(place)], (one) => JSON.stringify(one)),
    }),
  );
  const swapped = args
    .slice(1)
    .flatMap((value, place) =>
      kindOf(value) === kindOf(args[place] ?? null) ? [args.toSpliced(place, 2, value, args[place] ?? null)] : [],
    );
  // An argument is left out or added only as some test does it.
  const resized = others
    .filter((other) => other.args.length !== args.length && !isNamed(args.at(-1)))
    .map((other) => {
      const kept = args.slice(0, other.args.length - Number(isNamed(other.args.at(-1))));
      return [...kept, ...other.args.slice(kept.length)];
    });
  const receivers = self ? nearMade(self, { ...stock, depth, peers: others.flatMap((other) => other.self ?? []) }) : [];
  return inTurns([
    changed.map((other) => ({ ...call, args: other })),
    [...swapped, ...resized.slice(0, 4)].map((other) => ({ ...call, args: other })),
    receivers.map((other) => ({ ...call, self: other })),
  ]);
}

/** There are none for a call that did I/O. */
export const neighboursOf = (call: Call, stock: Stock): Call[] => nearCalls(call, stock, 0);
