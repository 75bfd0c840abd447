// Appended to each file that has probes. It must run under any module system, so it imports nothing, and it uses only
// function declarations, which are hoisted. The one that gives its settings is written after it.
/* global gatewrightSettings */

export function gatewrightFs() {
  const { process } = globalThis;
  return process.getBuiltinModule ? process.getBuiltinModule('fs') : module.require('node:fs');
}

export function gatewrightTestFile() {
  const { process, expect, __vitest_worker__: worker } = globalThis;
  return worker?.filepath || expect?.getState?.().testPath || process.argv[1];
}

/** The fault that is on. Unless the settings have it, the name of a test file's copy does, or else a file beside the notes. */
export function gatewrightFault() {
  if (gatewrightFault.known) return gatewrightFault.known;
  let fault = gatewrightSettings();
  try {
    const named = /gatewright-(\d+)-([a-z]+)-[^/]*$/.exec(gatewrightTestFile());
    if (named) fault = { on: Number(named[1]), mode: named[2], turnsLeft: 100000 };
    if (fault.on === undefined) {
      const file = gatewrightFs().openSync(`${fault.notes}.fault`, 'r');
      const bytes = Buffer.alloc(64);
      const [on, mode] = bytes.toString('utf8', 0, gatewrightFs().readvSync(file, [bytes])).split(' ');
      gatewrightFs().closeSync(file);
      fault = { on: Number.parseInt(on, 10), mode };
    }
  } catch {
    gatewrightFault.failures = (gatewrightFault.failures || 0) + 1;
    if (gatewrightFault.failures < 1000) return fault;
  }
  gatewrightFault.known = fault;
  return fault;
}

/** Notes a line once. It never throws, whatever a test has done to the file system. */
export function gatewrightNote(line, withStack) {
  gatewrightNote.done = gatewrightNote.done || {};
  if (gatewrightNote.done[line]) return;
  try {
    const fs = gatewrightFs();
    let where = gatewrightTestFile();
    if (withStack) where += new Error().stack.replace(/\s+/g, ' ');
    // Tests often spy on the usual ways to write a file.
    const file = fs.openSync(gatewrightSettings().notes, 'a');
    fs.writevSync(file, [Buffer.from(`${line} ${where}\n`)]);
    fs.closeSync(file);
  } catch {
    gatewrightNote.failures = (gatewrightNote.failures || 0) + 1;
    if (gatewrightNote.failures < 1000) return;
  }
  gatewrightNote.done[line] = true;
}

/** The mode of a place's fault, or '' if that is off. */
export function gatewrightOn(id) {
  const fault = gatewrightFault();
  gatewrightNote(id, id === fault.on);
  // An endless loop would keep the other copies from running.
  if (id === fault.on && --fault.turnsLeft === 0) {
    fault.on = -1;
    gatewrightNote('endless');
  }
  return id === fault.on ? fault.mode : '';
}

export function gatewrightFlip(id, condition) {
  return gatewrightOn(id) ? !condition : condition;
}

export function gatewrightDistant(right, depth) {
  if (typeof right === 'number') return Number.isFinite(right) ? right + 1 + Math.floor(Math.abs(right) / 2) : 0;
  if (typeof right === 'bigint') return ~right;
  if (typeof right === 'string') return `~${right}`;
  if (typeof right === 'boolean') return !right;
  if (Array.isArray(right)) return right.length > 0 ? right.slice(0, -1) : [undefined];
  if (right === null || right === undefined) return depth > 0 ? right : {};
  const isRecord =
    typeof right === 'object' && !Object.getPrototypeOf(Object.getPrototypeOf(right) || Object.prototype);
  if (!isRecord || depth > 1 || right.$$typeof) return depth > 0 ? right : undefined;
  const keys = Object.keys(right);
  const copy = Object.fromEntries(keys.map((key) => [key, gatewrightDistant(right[key], depth + 1)]));
  if (keys.some((key) => copy[key] !== right[key])) return copy;
  if (depth > 0) return right;
  return keys.length > 0 ? {} : { wrong: true };
}

export function gatewrightValue(id, value) {
  const { on, mode } = gatewrightFault();
  if (id !== on || value === undefined) return value;
  if (value instanceof Promise) return value.then((settled) => gatewrightValue(id, settled));
  gatewrightNote('altered');
  if (mode === 'near' && typeof value === 'number') return Number.isInteger(value) ? value + 1 : value * 1.05;
  if (mode === 'near' && typeof value === 'string') return `${value}~`;
  if (mode !== 'empty') return gatewrightDistant(value, 0);
  if (!value) return true;
  return { number: 0, string: '' }[typeof value];
}
