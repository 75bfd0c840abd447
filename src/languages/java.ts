import type { Language } from './language.js';
import { distantFrom, moduleNames, SYNTAX_ERROR } from './language.js';

const distant = (text: string, type = '') =>
  distantFrom(text, type, { number: ['(', ') + 1'], text: ['"~" + (', ')'] });

export const java: Language = {
  name: 'Java',
  files: /\.java$/,
  grammar: 'tree-sitter-java/tree-sitter-java.wasm',
  spoiler: SYNTAX_ERROR,
  blocks: '(method_declaration name: (_) @header) @block',
  literals: `(string_literal) @text [(decimal_integer_literal) (decimal_floating_point_literal)] @number
    (throw_statement) @refusal [(line_comment) (block_comment)] @comment`,
  imports: {
    query: '(import_declaration (scoped_identifier) @module)',
    modulesOf: (_, module) => [module.replaceAll('.', '/')],
    namesOf: (path) => moduleNames(path.replace(/\.java$/, '')),
  },
  faults: {
    query: `
      [(method_declaration name: (_) @name) (constructor_declaration name: (_) @name)] @unit
      [(class_declaration name: (_) @name) (enum_declaration name: (_) @name) (record_declaration name: (_) @name)
        (interface_declaration name: (_) @name)] @scope
      (method_declaration type: (_) @result) @function
      [(expression_statement) (local_variable_declaration) (field_declaration) (return_statement) (throw_statement)
        (if_statement) (for_statement) (enhanced_for_statement) (while_statement) (do_statement) (try_statement)
        (break_statement) (continue_statement)] @step
      (string_literal) @string
      [(line_comment) (block_comment) (import_declaration) (marker_annotation)] @comment
      (if_statement condition: (parenthesized_expression (expression) @condition))
      (ternary_expression condition: (_) @condition)
      (return_statement (expression) @return)
      (field_declaration (variable_declarator value: (_) @value))
      (block [(expression_statement) (throw_statement) (break_statement) (continue_statement)] @drop)`,
    arid: /^(this\.)?(log|logger|metrics)\.\w+\(|serialVersionUID|getLogger\(|\bVERSION = "/i,
    aridUnits: /\.(hashCode|toString|main)$/,
    unalterable: /^(null|this)$/,
    environmental: /os\.name|is(Debug|Trace)Enabled/,
    variants: {
      return: (text, type) => [...distant(text, type), ['(true ? null : (', '))']],
      value: (text) => distant(text),
      condition: () => [['!(', ')']],
      drop: () => [['if (false) { ', ' }']],
    },
  },
};
