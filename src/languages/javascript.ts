import { posix } from 'node:path';
import probe from './injected/probe.js?raw';
import type { Language } from './language.js';
import { moduleNames, NOTES_FILE } from './language.js';

const moduleOf = (path: string) => path.replace(/\.([cm]?[jt]sx?|\w{2,4})$/, '').replace(/\/index$/, '');

/** The value of a callback is often unused, but that of a named arrow function is its result. */
export const namedArrowIn = (owner: string): string => `(${owner} value: (arrow_function body: (expression) @return))`;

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
      (if_statement condition: (parenthesized_expression [(expression) (sequence_expression)] @condition))
      (ternary_expression condition: (_) @condition)
      (return_statement [(expression) (sequence_expression)] @return)
      ${namedArrowIn('variable_declarator')}
      ${namedArrowIn('export_statement')}`,
    unalterable: /^((null|undefined|this)$|void\b|(async\s*)?(function\b|\(?[\w\s,]*\)?\s*=>)|<)/,
    environmental:
      /require\.main|import\.meta\.(main|hot|env|vitest)|process\.(platform|env\.NODE_ENV)|__[A-Z_]+__|typeof (window|document|process)\b/,
    inverted: (condition: string): string => `!(${condition})`,
    falsified: (expression: string): string => ` gatewrightProbe((${expression}), "${NOTES_FILE}")`,
    // A function declaration is hoisted, so at the end of the file it moves no line.
    completed: (text: string): string => `${text}\n${probe.replace('export function', 'function')}`,
  },
} satisfies Partial<Language>;

export const javascript: Language = {
  ...ecmascript,
  name: 'JavaScript',
  files: /\.[cm]?jsx?$/,
  grammar: 'tree-sitter-javascript/tree-sitter-javascript.wasm',
  statements: `${ecmascript.statements} (field_definition) @statement`,
  faults: { ...ecmascript.faults, query: ecmascript.faults.query + namedArrowIn('field_definition') },
};
