import { posix } from 'node:path';
import type { Span, Wrapping } from '../span.js';
import { NOTES_FILE, spliced } from '../span.js';
import type { Calls, Notation } from './calls.js';
import checks from './injected/checks.js?raw';
import notes from './injected/notes.js?raw';
import replay from './injected/replay.js?raw';
import values from './injected/values.js?raw';
import watch from './injected/watch.js?raw';
import { moduleOf } from './values.js';

const text = JSON.stringify;

// As a string, it costs a compiler nothing, and it runs once however many files have it.
const RUNTIME = text(
  `'use strict';${[notes, values, watch, replay, checks].join('\n').replace(/^import .*|^export /gm, '')}
return { watch, turn, thrown, replay, check, other };`,
);

/** Function declarations are hoisted, so at the end of a file this moves no line. */
const withRuntime = (code: string, isCapture: boolean) => `${code}
function gatewrightCalls() {
  const builtIn = (name) => (process.getBuiltinModule ? process.getBuiltinModule(name) : module.require(name));
  const start = () => new Function('settings', 'builtIn', ${RUNTIME});
  return globalThis.gatewright || (globalThis.gatewright = start()({ notes: "${NOTES_FILE}", isCapture: ${isCapture} }, builtIn));
}
`;

const atTop = (pattern: string) => `(program ${pattern}) (program (export_statement ${pattern}))`;
const VALUE = '[(arrow_function) (function_expression) (generator_function) (class) (object) (call_expression)] @value';
const SYNCHRONOUS_IO = /\b\w+Sync\(/;

const entriesIn = (entries: [string, string][]) =>
  `{ ${entries.map(([key, value]) => `${key.replace(/^"([\w$]+|toString\(\))"$/, '$1')}: ${value}`).join(', ')} }`;

const notation: Notation = {
  constants: { null: 'null', true: 'true', false: 'false' },
  atoms: {
    big: (digits) => `${digits}n`,
    bytes: (bytes) => `Buffer.from(${text(bytes)}, "latin1")`,
    datetime: (time) => `new Date(${text(time)})`,
    url: (href) => `new URL(${text(href)})`,
  },
  sequences: {
    set: (items) => `new Set([${items.join(', ')}])`,
    iterator: (items) => `[${items.join(', ')}].values()`,
  },
  mapping: (kind, entries) =>
    kind === 'map'
      ? `new Map([${entries.map((entry) => `[${entry.join(', ')}]`).join(', ')}])`
      : entriesIn(entries).replace('{  }', '{}'),
  constructs: 'new ',
  throws: 'throws',
};

/** `first` is a line that the language needs at the top of a rewritten file. */
export function ecmascriptCalls(first = ''): Calls {
  const headed = (code: string) => code.replace(/^(#!.*\n)?/, `$1${first}`);
  return {
    query: `
      ${atTop('[(function_declaration name: (_) @declared) (generator_function_declaration name: (_) @declared)]')}
      ${atTop('(class_declaration name: (_) @name) @class')}
      ${atTop(`(_ (variable_declarator name: (identifier) @name value: ${VALUE}))`)}
      (program (expression_statement (assignment_expression left: (_) @name right: ${VALUE})))
      (program (export_statement "default" @name value: ${VALUE}))
      [(for_statement body: (_) @loop) (for_in_statement body: (_) @loop) (while_statement body: (_) @loop)
        (do_statement body: (_) @loop)]
      (throw_statement [(expression) (sequence_expression)] @thrown)
      (program [(hash_bang_line) (expression_statement . (string) .)] @prologue)`,

    watched({ path, text: code, matches, marks, isCapture }) {
      const watching = (name: string) => `gatewrightCalls().watch(gatewrightFile(), ${text(name)}, `;
      const replaced = (name: string) => `;try { ${name} = ${watching(name)}${name}); } catch (_) {}`;
      const wrappings = matches.flatMap(({ name, value, class: type, loop, thrown }): [Span, Wrapping][] => {
        if (name && type) return [[type, ['', replaced(name.text)]]];
        if (name && value && !/^(require|import|Symbol)\b/.test(value.text))
          return [[value, [` ${watching(name.text)}`, `, ${value.text.startsWith('{')})`]]];
        if (loop && !isCapture) return [[loop, ['{ gatewrightCalls().turn(); ', ' }']]];
        return thrown && !isCapture ? [[thrown, [' gatewrightCalls().thrown((', '))']]] : [];
      });
      const start = Math.max(
        0,
        ...matches.map(({ prologue }) => (prologue ? prologue.to + Number(prologue.text.startsWith('#!')) : 0)),
      );
      const declared = matches.flatMap(({ declared }) => (declared ? replaced(declared.text) : [])).join('');
      const whole = spliced(code, [[{ from: start, to: start }, [declared, '']], ...wrappings]);
      const file = text({ path, marks, io: SYNCHRONOUS_IO.test(code) });
      return headed(withRuntime(`${whole}\nfunction gatewrightFile() { return ${file}; }`, isCapture));
    },

    replay({ path, text: code, imports }, plan) {
      const modules = [...new Set(plan.calls.map(moduleOf))].map(
        (file) => `./${posix.relative(posix.dirname(path), file)}`,
      );
      const isRunner = (name: string) => /^((node|bun):test|ava|tape?|vitest|@jest\/globals)$/.test(name);
      const names = text([...imports.filter((name) => !isRunner(name)), ...modules]);
      const environment = /@(vitest|jest)-environment [\w-]+/.exec(code)?.[0] ?? '';
      // Only a runner that ends its process with the file needs to be kept waiting, and those load ES modules.
      const waits = /from ['"](vitest|bun:test|ava)['"]/.test(code) ? 'await ' : '';
      return withRuntime(
        `/** ${environment} */
${first}const gatewrightReplay = () => gatewrightCalls().replay(
  [(name) => import(/* @vite-ignore */ name), (name) => require(name)], ${names}, JSON.parse(${text(text(plan))}));
if (typeof it === 'function') it('replay', function () { if (this && this.timeout) this.timeout(0); return gatewrightReplay(); }, 600000);
else ${waits}gatewrightReplay();`,
        false,
      );
    },

    assertions: String.raw`
      ((call_expression function: (_) @callee arguments: (arguments . (_) @first . (_) @second)) @assertion
        (#match? @callee "^(((t\\.)?assert(\\.strict)?|t|st|strict)\\.(equals?|is|same|strictSame)|(\\w+\\.)*(equal|strictEqual|deepEquals?|deepStrictEqual))$"))
      ((call_expression function: (member_expression object: (_) @subject property: (_) @matcher) arguments: (arguments . (_) @first .)) @assertion
        (#any-of? @matcher "toBe" "toEqual" "toStrictEqual" "equal" "equals" "eql")
        (#match? @subject "^expect\\(|\\.should\\b") (#not-match? @subject "\\.not\\b"))
      ((call_expression function: (_) @callee arguments: (arguments . (_) @truth)) @assertion
        (#match? @callee "^(assert|(assert|t)\\.(ok|true|truthy))$"))
      ((call_expression function: (_) @callee arguments: (arguments . [(arrow_function) (function_expression)] @first)) @assertion
        (#match? @callee "^(assert|t)\\.throws$"))
      [(for_statement) (for_in_statement) (while_statement)] @loop`,

    checked(id, isLoud, { assertion: { text: code }, isTruth }) {
      if (/\byield\b/.test(code)) return undefined;
      const waits = /\bawait\b/.test(code);
      const start = `gatewrightCalls().check(${text(id)}, ${isLoud}, ${waits ? 'async ' : ''}() => `;
      return {
        assertion: [`${waits ? 'await ' : ''}${start}`, ')'],
        expected: [`gatewrightCalls().other(${text(id)}, ${isTruth ? '!!' : ''}(`, '))'],
      };
    },
    // A runner's settings for one file must stay in its first comment.
    withChecks: (code) => withRuntime(/^\s*\/\*\*/.test(code) ? code.replace('*/', `*/ ${first}`) : headed(code), true),
    notation,
  };
}
