import { posix } from 'node:path';
import type { Language } from './language.js';
import { distantFrom, SYNTAX_ERROR, tailsOf } from './language.js';
import type { Wrapping } from './span.js';

/** The type of a function's first result. */
const RESULT = `[(parameter_list . (parameter_declaration type: (_) @result)) (type_identifier) @result (pointer_type) @result
  (qualified_type) @result (slice_type) @result (map_type) @result (generic_type) @result (interface_type) @result]`;

const zeroOf = (type: string): Wrapping => [`func(_ ${type}) (zero ${type}) { return }(`, ')'];

const wrongOf = (text: string, type: string): Wrapping[] => [
  ...distantFrom(text, type, { number: ['(', ') + 1'], text: ['"~" + (', ')'] }),
  // Every type has a zero value. The expression stays, since Go refuses names that are not used.
  ...(type ? [zeroOf(type)] : []),
];

export const go: Language = {
  name: 'Go',
  files: /\.go$/,
  grammar: 'tree-sitter-go/tree-sitter-go.wasm',
  spoiler: SYNTAX_ERROR,
  blocks: String.raw`
    (function_declaration name: (_) @header) @block
    (method_declaration name: (_) @header) @block
    (call_expression function: (_) @header arguments: (argument_list (func_literal)) (#match? @header "^\\w+\\.Run$"))
      @block`,
  literals:
    '[(interpreted_string_literal) (raw_string_literal)] @text [(int_literal) (float_literal)] @number (comment) @comment',
  imports: {
    query: '(import_spec path: (_) @module)',
    // An import names a folder, after the name of the module that has it.
    modulesOf: (_, module) => tailsOf(module.slice(1, -1)).slice(1),
    namesOf: (path) => [posix.dirname(path)],
  },
  faults: {
    query: `
      [(function_declaration name: (_) @name) (method_declaration name: (_) @name)] @unit
      [(function_declaration result: ${RESULT}) (method_declaration result: ${RESULT}) (func_literal result: ${RESULT})] @function
      [(expression_statement) (short_var_declaration) (assignment_statement) (inc_statement) (dec_statement) (send_statement)
        (var_spec) (const_spec) (return_statement) (if_statement) (for_statement) (expression_switch_statement)
        (type_switch_statement) (expression_case) (go_statement) (defer_statement) (break_statement)
        (continue_statement)] @step
      [(interpreted_string_literal) (raw_string_literal)] @string
      [(comment) (import_declaration)] @comment
      (type_declaration) @type
      (if_statement condition: (_) @condition)
      (return_statement [(expression_list . (_) @return .) (expression_list . (_) @return [(nil) (true)] .)])
      (return_statement (expression_list (_) (_) @return.last .))
      [(var_spec value: (expression_list . (_) @value .)) (const_spec value: (expression_list . (_) @value .))]
      [(expression_statement) (assignment_statement) (inc_statement) (dec_statement) (send_statement) (go_statement)
        (break_statement) (continue_statement)] @drop.line`,
    // An error that is only passed on is seldom within a test's reach.
    arid: /^(\w+\.)?(log|logger|slog|klog|metrics)\.\w+\(|^return (.*, )?(err|fmt\.Errorf\(.*%w.*)$|^\w*version\w*( string)? = "/i,
    aridUnits: /^(main|GoString)$/,
    unalterable: /^nil$|^func\b/,
    environmental: /runtime\.GO(OS|ARCH)/,
    variants: {
      return: wrongOf,
      // Beside an error or a `false`, the other results mean nothing.
      'return.last': () => [zeroOf('error'), ['!(', ')'], ['(', ') + 1']],
      value: (text) => wrongOf(text, ''),
      condition: () => [['!(', ')']],
      'drop.line': () => [['if false { ', ' }']],
    },
  },
};
