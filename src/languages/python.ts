import { posix } from 'node:path';
import { pythonCalls } from './calls/python.js';
import probe from './injected/probe.py?raw';
import type { Language, TestSlot } from './language.js';
import { moduleNames } from './language.js';
import type { Match, Wrapping } from './span.js';
import { NOTES_FILE } from './span.js';

const IMPORTED = (capture: string) => `[(dotted_name) ${capture} (aliased_import name: (dotted_name) ${capture})]`;
const EXPRESSION = '[(expression) (expression_list)]';

const dotted = (path: string) => JSON.stringify(path.replace(/(\/__init__)?\.py$/, '').replaceAll('/', '.'));

// A site may be inside an f-string, where old Pythons allow no quotes.
const on = (id: number) => `_gatewright.on(${id})`;
const value = (id: number): Wrapping => [` (None if _gatewright.skips(${id}) else _gatewright.value(${id}, (`, ')))'];

/** A docstring is the place of its owner's doctests. Where there is none, one would go before the first statement. */
function docstringsIn(matches: readonly Match[], text: string): TestSlot[] {
  const owners = matches.flatMap(({ owner, name, first }) =>
    owner && first ? { ...owner, name: name?.text ?? '', first } : [],
  );
  return owners.map(({ from, to, first }) => {
    const isDocstring = /^[rRuU]?['"]/.test(first.text);
    const around = owners.filter((other) => other.from <= from && to <= other.to).sort((a, b) => a.from - b.from);
    // With the space that follows it, a docstring can be put in or taken out whole.
    const isOnly = text.slice(first.to, to).trim() === '';
    const end = first.to + (isOnly ? 0 : text.slice(first.to).search(/\S/));
    return {
      key: `${around.map(({ name }) => name).join('.')}${isOnly && isDocstring ? ' alone' : ''}`,
      from: first.from,
      to: isDocstring ? end : first.from,
      hasTests: isDocstring && first.text.includes('>>>'),
    };
  });
}

export const python: Language = {
  name: 'Python',
  files: /\.py$/,
  grammar: 'tree-sitter-python/tree-sitter-python.wasm',
  spoiler: "\nraise RuntimeError('spoiled')\n",
  blocks: '(function_definition name: (_) @header) @block',
  statements: `
    (module (_) @statement)
    (block (_) @statement)
    (decorated_definition definition: (_) @statement)
    [(expression_statement) (return_statement) (raise_statement) (if_statement) (for_statement) (while_statement)]
      @executable
    [(comment) (import_statement) (import_from_statement) (future_import_statement) (expression_statement . (string) .)]
      @inert
    (_ ":" @body (block)) @owner
    (decorated_definition (decorator) @body) @owner`,
  literals: `(string) @text [(integer) (float)] @number [(raise_statement) (assert_statement)] @refusal (type) @type
    [(comment) (expression_statement . (string) .)] @comment`,
  calls: pythonCalls,
  // The module's own name tells how much of a path lies above its package.
  forwarding: (from, to) => ({
    text: `import importlib, sys\nsys.modules[__name__] = importlib.import_module(${dotted(to)}[len(${dotted(from)}) - len(__name__):])\n`,
  }),
  imports: {
    query: `
      (import_statement name: ${IMPORTED('@module')})
      (import_from_statement module_name: (_) @module)
      (import_from_statement module_name: (_) @module name: ${IMPORTED('@member')})`,
    modulesOf(path, module, member = '') {
      const dots = module.search(/[^.]|$/);
      const start = dots > 0 ? posix.join(posix.dirname(path), '../'.repeat(dots - 1)) : '.';
      return [posix.join(start, ...module.split('.'), member)];
    },
    namesOf: (path) => moduleNames(path.replace(/(\/__init__)?\.py$/, '')),
  },
  faults: {
    query: `
      (function_definition name: (_) @name) @unit
      (class_definition name: (_) @name) @scope
      [(expression_statement) (return_statement) (raise_statement) (if_statement) (elif_clause) (for_statement)
        (while_statement) (with_statement) (try_statement) (match_statement) (case_clause) (delete_statement)
        (assert_statement) (break_statement) (continue_statement)] @step
      (string) @string
      [(comment) (line_continuation) (import_statement) (import_from_statement) (future_import_statement) (pass_statement)
        (expression_statement . [(string) (ellipsis)] .)] @comment
      (type) @type
      ((decorated_definition (decorator) @decorator) @type (#match? @decorator "overload$"))
      [(typed_parameter ":" @type) (typed_default_parameter ":" @type) (assignment ":" @type) (function_definition "->" @type)]
      (module . (expression_statement . (string) .) @prologue)
      (module . (comment)+ . (expression_statement . (string) .) @prologue)
      [(future_import_statement)] @prologue
      (module . (comment) @prologue)
      [(if_statement condition: (_) @condition) (elif_clause condition: (_) @condition) (if_clause (expression) @condition)]
      (conditional_expression "if" (expression) @condition "else")
      (return_statement ${EXPRESSION} @return)
      (return_statement (none) @return.nothing)
      [(assignment right: ${EXPRESSION} @value) (augmented_assignment right: ${EXPRESSION} @value)
        (for_statement right: (_) @value) (default_parameter value: (_) @value)
        (typed_default_parameter value: (_) @value) (match_statement subject: (_) @value)]
      (expression_statement . [(call) (await) (yield)] @drop.expression .)
      (while_statement condition: (_) @drop.loop)
      (block [(raise_statement) (delete_statement) (break_statement) (continue_statement)] @drop.line)
      (block ((return_statement) @drop.line (#eq? @drop.line "return")))
      (comparison_operator . (_) . ["<" "<=" ">" ">="] @operator . (_) .) @comparison
      (boolean_operator left: (_) @left) @either
      [(comparison_operator (integer) @number) (binary_operator (integer) @number) (pair value: (integer) @number)
        (list (integer) @number) (tuple (integer) @number) (argument_list (integer) @number)]
      [(pair value: (string) @word) (list (string) @word) (tuple (string) @word)]
      (raise_statement . (call) @thrown)`,
    arid: /^(await )?(self\.)?_*(log|logger|logging|warnings|metrics?|statsd)(\.\w+)+\(|^assert\b|^raise NotImplementedError|^(__\w+__|\w*version\w*)\b[^=(]*= *[[('"]|^\w+ *(: *(\w+\.)?TypeAlias *=|= *(\w+\.)*(getLogger|TypeVar|ParamSpec|NewType|Union|Optional|Callable|Literal)\b)/i,
    aridUnits: /(^|\.)__(hash|repr)__$/,
    unalterable: /^(self|NotImplemented|None)$|^lambda\b/,
    environmental: /TYPE_CHECKING|__name__\s*==|sys\.(platform|version_info)|os\.name|platform\.system/,
    switches: {
      blunt: {
        return: value,
        'return.nothing': (id) => [` ([None] if ${on(id)} else `, ')'],
        value,
        condition: (id) => [` _gatewright.flip(${id}, (`, '))'],
        'drop.expression': (id) => [`(None if ${on(id)} else (`, '))'],
        'drop.loop': (id) => [` (not ${on(id)} and (`, '))'],
        'drop.line': (id) => [`if not ${on(id)}: `, ''],
      },
      swapped: (id, other) => [` ((${other}) if ${on(id)} else (`, '))'],
      completed(text, start, active) {
        // A JSON string is a Python string too.
        const settings = `{"notes": "${NOTES_FILE}", "on": ${active?.id ?? 'None'}, "mode": "${active?.mode}"}`;
        const helper = `_gatewright = __import__("types").ModuleType("probe"); exec(${JSON.stringify(probe)}, _gatewright.__dict__); _gatewright.start(${settings})`;
        const line = start === 0 ? Number(text.startsWith('\ufeff')) : text.indexOf('\n', start) + 1 || text.length;
        return `${text.slice(0, line)}${line === text.length ? '\n' : ''}${helper}\n${text.slice(line)}`;
      },
      anyError: 'Exception()',
      loaded: on,
    },
  },
  inlineTests: {
    query: `
      [(function_definition name: (_) @name body: (block . (_) @first))
        (class_definition name: (_) @name body: (block . (_) @first))] @owner
      (module . (expression_statement) @first) @owner
      (module . (comment)+ . (expression_statement) @first) @owner`,
    slotsIn: docstringsIn,
  },
};
