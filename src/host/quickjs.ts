import { posix } from 'node:path';
import { text } from 'node:stream/consumers';
import variant from '@jitl/quickjs-singlefile-mjs-release-sync';
import { newQuickJSWASMModuleFromVariant, newVariant } from 'quickjs-emscripten-core';
import type { ErrorCode } from '../core/error-codes/index.js';

// The child process that runs a bundle provider. QuickJS in WebAssembly has no file, network or process access to take away.

export interface QuickJsRequest {
  entry: string;
  modules: Record<string, string>;
  /** JSON. Without it, the provider is only asked to describe itself. */
  records?: string;
  nowMs: number;
  seed: number;
  memoryBytes: number;
  deadlineMs: number;
}

export type QuickJsReply = { value: unknown } | { code: ErrorCode; message: string };

declare const WebAssembly: { Memory: new (pages: { initial: number; maximum: number }) => never };
const WASM_PAGE = 65_536;

/** Fixes the clock, and replaces the one other source of variation with a seeded stream. */
const prelude = ({ nowMs, seed }: QuickJsRequest) => `(() => {
  const Real = Date;
  function Fixed(...args) {
    const date = args.length > 0 && new.target ? new Real(...args) : new Real(${nowMs});
    return new.target ? date : date.toString();
  }
  Object.assign(Fixed, { now: () => ${nowMs}, parse: Real.parse, UTC: Real.UTC, prototype: Real.prototype });
  Real.prototype.constructor = globalThis.Date = Fixed;
  globalThis.clock = Object.assign(() => ${nowMs}, { now: Fixed.now });
  let state = ${seed};
  globalThis.random = () => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 4294967296;
  };
  delete Math.random;
  for (const name of ['eval', 'Proxy', 'Reflect', 'performance']) delete globalThis[name];
})()`;

const driver = ({ entry, records }: QuickJsRequest) => `
  import * as module from ${JSON.stringify(`./${entry}`)};
  const provider = module.provider ?? module.default;
  const freeze = (_, value) => Object.freeze(value);
  const records = ${records === undefined ? 'undefined' : 'JSON.parse(globalThis.input, freeze)'};
  delete globalThis.input;
  export const output = JSON.stringify(records ? await provider.compute(records) : provider) ?? 'null';`;

async function run(request: QuickJsRequest): Promise<QuickJsReply> {
  // QuickJS's own memory limit misses many mid-sized allocations; a capped WebAssembly memory does not.
  const wasmMemory = new WebAssembly.Memory({ initial: 256, maximum: request.memoryBytes / WASM_PAGE });
  const runtime = (await newQuickJSWASMModuleFromVariant(newVariant(variant, { wasmMemory }))).newRuntime();
  const deadline = Date.now() + request.deadlineMs;
  let forbidden: string | undefined;
  runtime.setMaxStackSize(256 * 1024);
  runtime.setInterruptHandler(() => Date.now() > deadline);
  runtime.setModuleLoader(
    (name) => {
      if (Object.hasOwn(request.modules, name)) return request.modules[name] ?? '';
      forbidden = name.replace(/^external:/, '');
      return { error: new Error('no such module') };
    },
    (importer, name) => (/^\.\.?\//.test(name) ? posix.join(posix.dirname(importer), name) : `external:${name}`),
  );
  const context = runtime.newContext();
  let reply: QuickJsReply;
  try {
    context.unwrapResult(context.evalCode(prelude(request)));
    context.setProp(context.global, 'input', context.newString(request.records ?? ''));
    const evaluated = context.unwrapResult(context.evalCode(driver(request), 'main.js', { type: 'module' }));
    context.unwrapResult(runtime.executePendingJobs());
    const state = context.getPromiseState(evaluated);
    if (state.type === 'pending') throw new Error('it waits for something that never happens');
    const exported = context.unwrapResult(state);
    reply = { value: JSON.parse(context.getString(context.getProp(exported, 'output'))) };
  } catch (error) {
    const message = error instanceof Error ? error.message : '';
    // With no memory left to make an error in, QuickJS throws null.
    const bare = error instanceof Error && !error.cause && /^(null)?$/.test(message);
    const exhausted = bare || /out of memory|stack (overflow|size)|too long/i.test(message);
    reply = exhausted
      ? { code: 'provider-budget-exceeded', message: 'it ran out of memory.' }
      : { code: 'provider-rejected', message: `it threw: ${message}` };
  }
  if (Date.now() > deadline)
    return { code: 'provider-timeout', message: `it ran for more than ${request.deadlineMs / 1000} s.` };
  return forbidden === undefined
    ? reply
    : { code: 'provider-external-forbidden', message: `it imports "${forbidden}", which is not a module of its own.` };
}

process.stdout.write(JSON.stringify(await run(JSON.parse(await text(process.stdin)))));
