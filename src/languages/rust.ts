import type { Language, Match, TestSlot } from './language.js';
import { SYNTAX_ERROR } from './language.js';

const OF_TESTS = /^\s*#\[(cfg\((all\()?test\b|(\w+::)*test\b)/m;

/** Items that are compiled only for tests, with their attributes, and the comments that may hold an item's doctests. */
function testsIn(matches: readonly Match[], text: string): TestSlot[] {
  const lines = text.split('\n');
  const starts = [0, ...[...text.matchAll(/\n/g)].map(({ index }) => index + 1)];
  const items = matches.flatMap(({ item, name }) => (item ? { ...item, name: name?.text ?? item.text } : []));
  const slots = items.map((item): TestSlot => {
    let first = item.line - 1;
    while (/^\s*(\/\/\/|#\[)/.test(lines[first - 1] ?? '')) first--;
    const from = starts[first] ?? 0;
    const around = items
      .filter((other) => other.from <= item.from && item.to <= other.to)
      .sort((a, b) => a.from - b.from);
    const key = around.map(({ name }) => name).join('::');
    const above = lines.slice(first, item.line - 1);
    if (OF_TESTS.test(above.join('\n')))
      return { key: `test ${key}`, from, to: item.to, hasTests: true, standsAlone: around.length === 1 };
    const comments = above.slice(0, above.findLastIndex((line) => /^\s*\/\/\//.test(line)) + 1);
    return { key, from, to: starts[first + comments.length] ?? from, hasTests: comments.join().includes('```') };
  });
  const [ofModule = ''] = /^(\/\/!.*\n)*/.exec(text) ?? [];
  const isInTests = ({ from }: TestSlot) =>
    slots.some((other) => other.key.startsWith('test ') && other.from < from && from < other.to);
  return [
    { key: '', from: 0, to: ofModule.length, hasTests: ofModule.includes('```') },
    ...slots.filter((slot) => !isInTests(slot)),
  ];
}

export const rust: Language = {
  name: 'Rust',
  files: /\.rs$/,
  grammar: 'tree-sitter-rust/tree-sitter-rust.wasm',
  spoiler: SYNTAX_ERROR,
  blocks: '(function_item name: (_) @header) @block',
  inlineTests: {
    query: `
      [(function_item name: (_) @name) (mod_item name: (_) @name) (struct_item name: (_) @name) (enum_item name: (_) @name)
        (trait_item name: (_) @name) (const_item name: (_) @name) (macro_definition name: (_) @name)
        (impl_item type: (_) @name) (use_declaration)] @item`,
    slotsIn: testsIn,
  },
};
