import { posix } from 'node:path';
import type { Language } from './language.js';
import { SYNTAX_ERROR, tailsOf } from './language.js';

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
  imports: {
    query: '(import_spec path: (_) @module)',
    // An import names a folder, after the name of the module that has it.
    modulesOf: (_, module) => tailsOf(module.slice(1, -1)).slice(1),
    namesOf: (path) => [posix.dirname(path)],
  },
};
