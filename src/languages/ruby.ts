import { posix } from 'node:path';
import type { Language } from './language.js';

const moduleOf = (path: string) => path.replace(/\.rb$/, '');

export const ruby: Language = {
  name: 'Ruby',
  files: /\.rb$/,
  grammar: 'tree-sitter-ruby/tree-sitter-ruby.wasm',
  spoiler: "\nraise 'spoiled'\n",
  blocks: `
    (method name: (_) @header) @block
    (call method: (_) @header block: (_) (#any-of? @header "test" "it" "specify")) @block`,
  literals: '(string) @text [(integer) (float)] @number (regex) @pattern (comment) @comment',
  telltales: /\benv\.test\?|(RAILS|RACK|APP)_ENV\W+[=!]=\s*['"]test/,
  forwarding: () => 'link',
  imports: {
    query: `
      (call method: (_) @callee arguments: (argument_list . (string (string_content) @module))
        (#eq? @callee "require_relative"))`,
    modulesOf: (path, module) => [moduleOf(posix.join(posix.dirname(path), module))],
    namesOf: (path) => [moduleOf(path)],
  },
};
