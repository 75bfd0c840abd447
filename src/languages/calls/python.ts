import { NOTES_FILE } from '../span.js';
import type { Calls } from './calls.js';
import checks from './injected/checks.py?raw';
import recorded from './injected/recorded.py?raw';
import replay from './injected/replay.py?raw';
import watch from './injected/watch.py?raw';
import { moduleOf } from './values.js';

// A JSON string is a Python string too.
const text = JSON.stringify;

/** Lines that run some of our files once in a process, as a module that `_gatewright_calls` then names. */
const loading = (name: string, ...files: string[]) => `
_gatewright_calls = __import__("sys").modules.setdefault("${name}", __import__("types").ModuleType("${name}"))
if not hasattr(_gatewright_calls, "SETTINGS"):
    exec(${text([recorded, ...files].join('\n').replace(/^from \..*/gm, ''))}, vars(_gatewright_calls))
    _gatewright_calls.SETTINGS["notes"] = "${NOTES_FILE}"
`;

const WATCHING = loading('_gatewright_watch', watch, checks);

const called = (name: string) => (argument: string) => `${name}(${text(argument)})`;

export const pythonCalls: Calls = {
  watched: ({ text: code, marks, isCapture }) =>
    isCapture ? `${code}\n${WATCHING}_gatewright_calls.watch(globals(), ${text(marks)})\n` : code,

  replay: (_, plan) =>
    `${loading('_gatewright_replay', replay)}_gatewright_calls.replay(${text([...new Set(plan.calls.map(moduleOf))])}, ${text(text(plan))})\n`,

  assertions: `
    (assert_statement . (comparison_operator . (_) @first . ["==" "is"] . (_) @second .) @assertion)
    ((call function: (attribute attribute: (_) @callee) arguments: (argument_list . (_) @first . (_) @second)) @assertion
      (#match? @callee "^assert(Is|(List|Tuple|Dict|Set|Sequence|MultiLine)?Equal)$"))
    (assert_statement . [(call) (not_operator) (identifier) (attribute)] @truth @assertion)
    ((call function: (attribute attribute: (_) @callee) arguments: (argument_list . (_) @truth)) @assertion
      (#any-of? @callee "assertTrue" "assertFalse"))
    [(for_statement) (while_statement)] @loop`,

  checked(id, isLoud, { assertion: { text: code }, isTruth }) {
    // None of these works inside a lambda.
    if (/\b(await|yield|super\(\)|locals\(\))|:=/.test(code)) return undefined;
    return {
      assertion: [` _gatewright_calls.check(${text(id)}, ${isLoud ? 'True' : 'False'}, lambda: (`, '))'],
      expected: [` _gatewright_calls.other(${text(id)}, ${isTruth ? 'bool' : ''}(`, '))'],
    };
  },
  withChecks: (code) => `${code}\n${WATCHING}`,

  notation: {
    constants: { null: 'None', true: 'True', false: 'False' },
    atoms: {
      word: (name) => name.replace(/.*#/, ''),
      float: (number) => (/\d/.test(number) ? number : called('float')(number)),
      decimal: called('Decimal'),
      fraction: called('Fraction'),
      bytes: (bytes) => `b${text(bytes)}`,
      date: called('date.fromisoformat'),
      datetime: called('datetime.fromisoformat'),
      seconds: (seconds) => `timedelta(seconds=${seconds})`,
    },
    sequences: {
      tuple: (items) => `(${items.join(', ')}${items.length === 1 ? ',' : ''})`,
      set: (items) => (items.length > 0 ? `{${items.join(', ')}}` : 'set()'),
      frozenset: (items) => `frozenset([${items.join(', ')}])`,
      iterator: (items) => `iter([${items.join(', ')}])`,
      range: (items) => `range(${items.join(', ')})`,
    },
    mapping: (kind, entries) =>
      kind === 'named'
        ? entries.map(([key, value]) => `${key.slice(1, -1)}=${value}`).join(', ')
        : `{${entries.map((entry) => entry.join(': ')).join(', ')}}`,
    constructs: '',
    throws: 'raises',
  },
};
