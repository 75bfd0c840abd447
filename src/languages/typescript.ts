import { ecmascriptCalls } from './calls/javascript.js';
import { ecmascript, switchesWith, unitIn } from './javascript.js';
import type { Language, Switches } from './language.js';

const { statements, imports, faults } = ecmascript;

const TYPES = `
  [(type_annotation) (type_predicate_annotation) (asserts_annotation) (type_parameters) (type_arguments)
    (interface_declaration) (type_alias_declaration) (ambient_declaration) (function_signature) (method_signature)
    (abstract_method_signature) (implements_clause) (accessibility_modifier) (override_modifier) "readonly"] @type
  (as_expression "as" @type (_) @type.name .)
  (satisfies_expression "satisfies" @type (_) @type.name .)
  (non_null_expression "!" @type)
  (optional_parameter "?" @type)`;

/** The overload keeps the types that other files see. A fault need not type-check in its own file. */
const completed: Switches['completed'] = (text, start, on) =>
  faults.switches
    .completed(text, start, on)
    .replace(/^function gatewrightValue/m, 'function gatewrightValue<T>(id: number, value: T): T;\n$&')
    .replace(/^(#!.*\n)?/, '$1// @ts-nocheck\n');

export const typescript: Language = {
  ...ecmascript,
  name: 'TypeScript',
  files: /(?<!\.d)\.[cm]?ts$/,
  grammar: 'tree-sitter-typescript/tree-sitter-typescript.wasm',
  statements: `${statements}
    (public_field_definition) @statement
    (_ (enum_body) @body) @owner
    [(interface_declaration) (type_alias_declaration) (ambient_declaration)
      (export_statement declaration: [(interface_declaration) (type_alias_declaration) (ambient_declaration)])] @inert`,
  literals: `${ecmascript.literals} (literal_type) @type`,
  calls: ecmascriptCalls('// @ts-nocheck\n'),
  imports: { ...imports, query: `${imports.query} (import_require_clause source: (string (string_fragment) @module))` },
  faults: {
    ...faults,
    switches: { ...switchesWith('(undefined as never)'), completed },
    query: `${faults.query} ${TYPES} ${unitIn('public_field_definition', 'name')}
      (abstract_class_declaration name: (_) @name) @scope
      (public_field_definition value: (_) @value) @step
      [(required_parameter value: (_) @value) (optional_parameter value: (_) @value)]`,
  },
};

export const tsx: Language = {
  ...typescript,
  name: 'TSX',
  files: /\.tsx$/,
  grammar: 'tree-sitter-typescript/tree-sitter-tsx.wasm',
};
