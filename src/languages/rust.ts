import type { Language } from './language.js';
import { SYNTAX_ERROR } from './language.js';

export const rust: Language = {
  name: 'Rust',
  files: /\.rs$/,
  grammar: 'tree-sitter-rust/tree-sitter-rust.wasm',
  spoiler: SYNTAX_ERROR,
  blocks: '(function_item name: (_) @header) @block',
};
