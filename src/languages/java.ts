import type { Language } from './language.js';
import { moduleNames, SYNTAX_ERROR } from './language.js';

export const java: Language = {
  name: 'Java',
  files: /\.java$/,
  grammar: 'tree-sitter-java/tree-sitter-java.wasm',
  spoiler: SYNTAX_ERROR,
  blocks: '(method_declaration name: (_) @header) @block',
  imports: {
    query: '(import_declaration (scoped_identifier) @module)',
    modulesOf: (_, module) => [module.replaceAll('.', '/')],
    namesOf: (path) => moduleNames(path.replace(/\.java$/, '')),
  },
};
