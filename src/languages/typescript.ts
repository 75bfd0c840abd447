import { ecmascript, namedArrowIn } from './javascript.js';
import type { Language } from './language.js';

const { statements, imports, faults } = ecmascript;

/** The overload keeps the types that other files see. A fault need not type-check in its own file. */
const completed = (text: string) =>
  faults
    .completed(`${text}\nfunction gatewrightProbe<T>(value: T, notesFile: string): T;`)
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
  imports: { ...imports, query: `${imports.query} (import_require_clause source: (string (string_fragment) @module))` },
  faults: { ...faults, query: faults.query + namedArrowIn('public_field_definition'), completed },
};

export const tsx: Language = {
  ...typescript,
  name: 'TSX',
  files: /\.tsx$/,
  grammar: 'tree-sitter-typescript/tree-sitter-tsx.wasm',
};
