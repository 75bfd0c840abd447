// Makes recorded calls again, with the clock and the random source pinned.
/* global builtIn */
import { note } from './notes.js';
import { decode, digest, encode, failureOf } from './values.js';
import { registry } from './watch.js';

/** Turns of a loop, for one call and for all. */
const FUEL = 200_000;
const ALL_FUEL = 100_000_000;
const MOST_STALLS = 3;
const STALL_MS = 500;
const MOST_OUTCOME_LENGTH = 2000;
const NOON = Date.UTC(2024, 2, 15, 12);

class Unknown extends Error {}

let state = { fuel: Infinity };

/** Each loop of a watched file calls this. */
export function turn() {
  if (--state.fuel < 0) throw new Unknown('endless');
}

/** Each `throw` of a watched file passes through this. */
export function thrown(error) {
  state.thrown = error;
  return error;
}

function pin() {
  const now = () => {
    state.readClock = true;
    return NOON;
  };
  globalThis.Date = new Proxy(Date, {
    construct: (target, args, derived) => Reflect.construct(target, args.length > 0 ? args : [now()], derived),
    get: (target, key) => (key === 'now' ? now : target[key]),
  });
  Math.random = () => {
    state.draws = (state.draws || 0) + 1;
    return (state.draws * 0.6180339887) % 1;
  };
  process.exit = (code) => {
    throw new Error(`The process exits with ${code}.`);
  };
  for (const event of ['unhandledRejection', 'uncaughtException']) {
    process.removeAllListeners(event);
    process.on(event, () => {});
  }
}

/** A function that has moved is the only one of its name. */
function find(key) {
  const namesakes = () => [...registry].filter(([other]) => other.endsWith(key.slice(key.lastIndexOf('#'))));
  if (!registry.has(key) && !/#(default|module\.exports)/.test(key) && namesakes().length === 1)
    registry.set(key, namesakes()[0][1]);
  return registry.get(key) || {};
}

async function invoke({ fn, how, args: given }, self) {
  const { target, owner } = self ? { target: self[fn], owner: self } : find(fn);
  if (self ? !(fn in self) : !target) throw new Unknown('absent');
  const args = await decode(given, make);
  if (how === 'get') return { value: target, args };
  const value = await (how === 'new' ? Reflect.construct(target, args) : Reflect.apply(target, owner, args));
  return { value, args };
}

const call = async (made) => invoke(made, made.self && (await make(made.self)));

async function make({ call: first, later }) {
  const { value } = await call(first);
  // The test went on after any error of these.
  for (const step of later)
    await invoke(step, value).catch((error) => error instanceof Unknown && Promise.reject(error));
  return value;
}

async function resultOf(made) {
  const { value, args } = await call(made);
  // A function that gives nothing may do its work on its arguments.
  const after = value === undefined && args.some((one) => typeof one === 'object') ? args : undefined;
  const shown = (one) => {
    const encoded = encode(one, 'result');
    const text = JSON.stringify(encoded);
    return text.length > MOST_OUTCOME_LENGTH ? digest(text) : encoded;
  };
  return { value: shown(value), after: after && shown(after) };
}

const { setTimeout: wait, clearTimeout: stopWaiting } = builtIn('timers');

async function outcomeOf(made) {
  state = { fuel: FUEL };
  let timer;
  const stall = new Promise((resolve) => {
    timer = wait(() => resolve({ unknown: 'stalled' }), STALL_MS);
  });
  const failed = (error) =>
    error instanceof Unknown ? { unknown: error.message } : failureOf(error, error === state.thrown);
  const outcome = await Promise.race([resultOf(made).catch(failed), stall]);
  stopWaiting(timer);
  if (state.fuel < 0) return { unknown: 'endless' };
  return { ...outcome, readClock: state.readClock, drew: state.draws && true };
}

/** `loaders` are the ways in which the test file can load a module. */
export async function replay(loaders, modules, { first, calls, repeats }) {
  pin();
  for (const name of modules)
    await loaders.reduce((earlier, load) => earlier.catch(() => load(name)), Promise.reject()).catch(() => {});
  const stalls = new Map();
  let fuel = ALL_FUEL;
  let batch = [];
  for (const [at, made] of calls.entries()) {
    if (fuel < 0 || stalls.get(made.fn) >= MOST_STALLS) continue;
    let outcome = await outcomeOf(made);
    for (let again = 1; again < repeats && !outcome.unknown; again++)
      if (JSON.stringify(await outcomeOf(made)) !== JSON.stringify(outcome)) outcome = { unknown: 'unsteady' };
    fuel -= FUEL - state.fuel;
    if (outcome.unknown === 'stalled') stalls.set(made.fn, (stalls.get(made.fn) || 0) + 1);
    if (batch.push({ at: first + at, outcome }) < 100) continue;
    note('outcome', ...batch);
    batch = [];
  }
  note('outcome', ...batch);
  state = { fuel: Infinity };
}
