import { posix } from 'node:path';
import { ecmascriptCalls } from './calls/javascript.js';
import probe from './injected/probe.js?raw';
import type { Language, Switches } from './language.js';
import { moduleNames } from './language.js';
import type { Wrapping } from './span.js';
import { NOTES_FILE } from './span.js';

const moduleOf = (path: string) => path.replace(/\.([cm]?[jt]sx?|\w{2,4})$/, '').replace(/\/index$/, '');

const FUNCTION = '[(arrow_function) (function_expression) (generator_function)]';

/** A function is a unit once it has a name. The value of a callback is often unused, but that of a unit is its result. */
export const unitIn = (owner: string, name: string, value = 'value'): string => `
  (${owner} ${name}: (_) @name ${value}: ${FUNCTION} @unit)
  (${owner} ${value}: (arrow_function body: (expression) @return))`;

/** `nothing` is how the language writes a value that fits any type. */
export function switchesWith(nothing: string): Switches {
  const value = (id: number): Wrapping => [
    ` (gatewrightOn(${id}) === 'skip' ? ${nothing} : gatewrightValue(${id}, (`,
    ')))',
  ];
  return {
    blunt: {
      return: value,
      value,
      condition: (id) => [` gatewrightFlip(${id}, (`, '))'],
      drop: (id) => [`{ if (!gatewrightOn(${id})) `, ' }'],
    },
    swapped: (id, other) => [` (gatewrightOn(${id}) ? (${other}) : (`, '))'],
    // Function declarations are hoisted, so at the end of the file they move no line.
    completed: (text, _, on) => `${text}\n${probe.replaceAll('export function', 'function')}
function gatewrightSettings() { return { notes: "${NOTES_FILE}", on: ${on?.id}, mode: "${on?.mode}" }; }
gatewrightFault();\n`,
    readsCopies: true,
    anyError: 'new Error()',
    loaded: (id) => `;gatewrightOn(${id});`,
  };
}

export const ecmascript = {
  spoiler: "\n;if (String(1)) throw new Error('spoiled');\n",
  blocks: String.raw`
    (function_declaration name: (_) @header) @block
    (call_expression
      function: (_) @header
      arguments: (arguments [(arrow_function) (function_expression)])
      (#match? @header "^(\\w+\\.)?(test|it|specify)\\b")) @block`,
  statements: `
    [(statement) (declaration)] @statement
    (class_body (method_definition) @statement)
    [(expression_statement) (return_statement) (throw_statement) (if_statement) (for_statement) (for_in_statement)
      (while_statement)] @executable
    [(comment) (import_statement) (empty_statement) (export_statement !declaration !value)] @inert
    (_ [(statement_block) (class_body) (switch_body)] @body) @owner`,
  literals:
    '[(string) (template_string)] @text (number) @number (regex_pattern) @pattern (throw_statement) @refusal (comment) @comment',
  telltales:
    /NODE_ENV\W+[=!]==?\s*['"`]test|['"`]test['"`]\s*[=!]==?.*NODE_ENV|env\.MODE\s*[=!]==?\s*['"`]test|typeof (global(This)?\.)?(it|describe|expect)\s*[=!]==?\s*['"](function|undefined)|\bglobal(This)?\.(it|test|describe|expect)\b/,
  calls: ecmascriptCalls(),
  forwarding: () => 'link' as const,
  imports: {
    query: `
      (import_statement source: (string (string_fragment) @module))
      (export_statement source: (string (string_fragment) @module))
      (call_expression
        function: (_) @callee
        arguments: (arguments . (string (string_fragment) @module))
        (#any-of? @callee "import" "require"))`,
    modulesOf(path: string, module: string): string[] {
      if (module.startsWith('.')) return [moduleOf(posix.join(posix.dirname(path), module))];
      return /^[@~#]\//.test(module) ? [module.slice(2)] : [];
    },
    namesOf: (path: string): string[] => moduleNames(moduleOf(path)),
  },
  faults: {
    query: `
      [(function_declaration name: (_) @name) (generator_function_declaration name: (_) @name)
        (method_definition name: (_) @name)] @unit
      ${unitIn('variable_declarator', 'name')}
      ${unitIn('assignment_expression', 'left', 'right')}
      (pair key: (_) @name value: ${FUNCTION} @unit)
      (export_statement "default" @name value: ${FUNCTION} @unit)
      (export_statement value: (arrow_function body: (expression) @return))
      (class_declaration name: (_) @name) @scope
      [(expression_statement) (lexical_declaration) (variable_declaration) (return_statement) (throw_statement)
        (if_statement) (for_statement) (for_in_statement) (while_statement) (do_statement) (switch_statement)
        (switch_case) (try_statement) (break_statement) (continue_statement) (export_statement value: (_))] @step
      [(string) (template_string) (regex)] @string
      [(comment) (hash_bang_line) (import_statement) (export_statement !declaration !value) "export"] @comment
      (if_statement condition: (parenthesized_expression [(expression) (sequence_expression)] @condition))
      (ternary_expression condition: (_) @condition)
      (return_statement [(expression) (sequence_expression)] @return)
      [(variable_declarator value: (_) @value) (export_statement value: (_) @value) (assignment_pattern right: (_) @value)]
      [(expression_statement) (throw_statement) (break_statement) (continue_statement) (for_statement)
        (for_in_statement) (while_statement) (do_statement) (switch_statement)] @drop
      ((return_statement) @drop (#match? @drop "^return( undefined)?;?$"))
      (labeled_statement body: (_) @fixed)
      (expression_statement (assignment_expression right: ${FUNCTION})) @fixed
      (expression_statement [(string) (call_expression function: (super))]) @fixed
      (binary_expression operator: ["<" "<=" ">" ">="] @operator) @comparison
      (binary_expression left: (_) @left operator: ["&&" "||" "??"]) @either
      [(binary_expression (number) @number) (pair value: (number) @number) (array (number) @number) (arguments (number) @number)]
      [(pair value: (string) @word) (array (string) @word)]
      (throw_statement (new_expression constructor: (_) @class) @thrown (#not-eq? @class "Error"))`,
    arid: /^(await )?(this\.|_)?(console|log|logger|metrics?|statsd)(\??\.\w+)+\(|^(debug|warn)\(|^(const|let|var) \w*version\w*\b[^=]*= ['"`]/i,
    aridUnits: /inspect\.custom/,
    unalterable:
      /^((undefined|this)$|(void|require|import|Symbol|class)\b|await import\b|(async\s*)?(function\b|(<.*>)?\(?[\w\s,]*\)?\s*=>))/,
    environmental:
      /require\.main|import\.meta\.(main|hot|env|vitest)|process\.(platform|env\.NODE_ENV)|__[A-Z_]+__|typeof (window|document|process)\b/,
    switches: switchesWith('undefined'),
  },
} satisfies Partial<Language>;

export const javascript: Language = {
  ...ecmascript,
  name: 'JavaScript',
  files: /\.[cm]?jsx?$/,
  grammar: 'tree-sitter-javascript/tree-sitter-javascript.wasm',
  statements: `${ecmascript.statements} (field_definition) @statement`,
  faults: {
    ...ecmascript.faults,
    query: `${ecmascript.faults.query} ${unitIn('field_definition', 'property')} (field_definition value: (_) @value) @step`,
  },
};
