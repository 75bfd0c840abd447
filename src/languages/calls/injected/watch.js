// Wraps a file's functions and classes, and notes the calls that tests make of them.
/* global settings, builtIn */
import { note } from './notes.js';
import { encode, failureOf, histories, isObject, isPlain, Unfit } from './values.js';

/** For each function, in one process. Past these its calls are only passed on. */
const MOST_READ = 2000;
const MOST_NOTED = 300;
const MOST_LATER = 12;
const MOST_CALL_LENGTH = 4000;

/** By `path#name`: a function, and the object that has it. */
export const registry = new Map();
const proxies = new WeakSet();
const { AsyncLocalStorage, createHook } = builtIn('async_hooks');
/** The outermost call that is under way. */
const outermost = new AsyncLocalStorage();
let isReading = false;

if (settings.isCapture)
  createHook({
    init(_, type) {
      const frame = /^(FS|FILE|TCP|UDP|PIPE|PROCESS|GETADDR|HTTP|TLS)/.test(type) && outermost.getStore();
      if (frame) frame.io = true;
    },
  }).enable();

/** Reading a value may call the code under test. */
function read(work) {
  isReading = true;
  try {
    return work();
  } catch (error) {
    return { unfit: error instanceof Unfit ? error.message : 'object' };
  } finally {
    isReading = false;
  }
}

function callOf({ key, name, isMethod }, how, self, args) {
  const call = { fn: key, args: args.map((one) => encode(one, 'argument')), ...(how && { how }) };
  if (isMethod || histories.has(self)) Object.assign(call, { fn: name, self: encode(self, 'argument') });
  if (JSON.stringify(call).length > MOST_CALL_LENGTH || (call.self && call.self.t !== 'made')) throw new Unfit('large');
  return call;
}

function whereFrom(trap) {
  const holder = {};
  Error.captureStackTrace(holder, trap);
  const file = globalThis.__vitest_worker__?.filepath || globalThis.expect?.getState?.().testPath || process.argv[1];
  return [...`${holder.stack} ${file}:0`.matchAll(/([^\s(]+?)(\?\S*?)?:\d/g)].map((match) => match[1]);
}

function finish(entry, frame, { call, self, where }, outcome) {
  frame.isOver = true;
  const { unfit, self: receiver, ...step } = frame.io ? { ...call, io: true } : call;
  const history = receiver && histories.get(self);
  if (unfit || history?.later.length >= MOST_LATER) histories.delete(self);
  else if (history && step.how !== 'get') history.later.push(step);
  const whole = { ...step, self: receiver };
  const { value } = outcome;
  const isInstance =
    isObject(value) && !isPlain(value) && !/Array|Date|RegExp|Set|Map|URL]/.test({}.toString.call(value));
  if (!unfit && isInstance && !histories.has(value)) histories.set(value, { call: whole, later: [] });
  if (frame.units.size === 0 || entry.noted.size >= MOST_NOTED) return;
  const units = [...frame.units];
  const from = where();
  const key = JSON.stringify(unfit ? [unfit, units, from] : whole);
  if (entry.noted.has(key)) return;
  entry.noted.add(key);
  const seen = read(() => ('error' in outcome ? failureOf(outcome.error, false) : { value: encode(value, 'seen') }));
  note('call', { units, from, ...(unfit ? { unfit } : { call: whole, seen: seen.unfit ? undefined : seen }) });
}

function through(entry, trap, how, self, args, run) {
  const outer = outermost.getStore();
  if (isReading) return run();
  if (outer && !outer.isOver) {
    for (const unit of entry.units) outer.units.add(unit);
    outer.io ||= entry.io;
    return run();
  }
  if (++entry.read > MOST_READ) {
    histories.delete(self);
    return run();
  }
  const frame = { units: new Set(entry.units), io: entry.io };
  const made = { call: read(() => callOf(entry, how, self, args)), self, where: () => whereFrom(trap) };
  let value;
  try {
    value = outermost.run(frame, run);
  } catch (error) {
    finish(entry, frame, made, { error });
    throw error;
  }
  if ({}.toString.call(value) !== '[object Promise]') {
    finish(entry, frame, made, { value });
    return value;
  }
  const from = made.where();
  const end = (kind) => (settled) => finish(entry, frame, { ...made, where: () => from }, { [kind]: settled });
  value.then(end('value'), end('error'));
  return value;
}

function watched(file, name, target, { owner, isMethod, how } = {}) {
  const last = name.split('.').pop();
  const key = `${file.path}#${name}`;
  if (!isMethod) registry.set(key, { target, owner });
  if (!settings.isCapture || proxies.has(target)) return target;
  const unitsOf = (...names) =>
    file.marks.filter(([mark]) => mark === '' || names.includes(mark)).map(([, unit]) => unit);
  const entry = { key, name: last, isMethod, io: file.io, read: 0, noted: new Set() };
  const called = { ...entry, units: unitsOf(name, last) };
  const built = { ...entry, units: unitsOf(name, `${name}.constructor`) };
  const apply = (_, self, args) => through(called, apply, how, self, args, () => Reflect.apply(target, self, args));
  const construct = (_, args, derived) =>
    derived === proxy
      ? through(built, construct, 'new', undefined, args, () => Reflect.construct(target, args))
      : Reflect.construct(target, args, derived);
  const proxy = new Proxy(target, { apply, construct });
  proxies.add(proxy);
  return proxy;
}

function watchMembers(file, name, owner, isMethod) {
  for (const [key, field] of Object.entries(Object.getOwnPropertyDescriptors(owner))) {
    const part = field.get && isMethod ? 'get' : 'value';
    if (typeof field[part] !== 'function' || key === 'constructor' || !field.configurable) continue;
    const how = part === 'get' ? 'get' : undefined;
    Object.defineProperty(owner, key, {
      [part]: watched(file, `${name}.${key}`, field[part], { owner, isMethod, how }),
    });
  }
}

/** Gives what stands in for a top-level value of a file. `isLiteral` says that an object is the file's own. */
export function watch(file, name, value, isLiteral) {
  if (isLiteral && isObject(value)) watchMembers(file, name, value, false);
  if (typeof value !== 'function') return value;
  if (Function.prototype.toString.call(value).startsWith('class')) watchMembers(file, name, value, false);
  if (isObject(value.prototype) && !proxies.has(value)) watchMembers(file, name, value.prototype, true);
  return watched(file, name, value, { isMethod: name.includes('.prototype.') });
}
