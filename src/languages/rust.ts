import type { Language, TestSlot } from './language.js';
import { distantFrom, SYNTAX_ERROR } from './language.js';
import type { Match, Wrapping } from './span.js';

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

/** The last of these always builds, and shows at least that a test gets there. */
function wrongResults(text: string, type: string): Wrapping[] {
  if (type === '' || type === '!') return [];
  const bound = `{ let right: ${type} = `;
  const changed = (how: string): Wrapping => [bound, `; ${how} }`];
  const number = changed(type.startsWith('f') ? 'right + 1.0' : 'right.wrapping_add(1)');
  const inResult = /Result<(?!\(\))/.test(type) ? [changed('right.map(|_| Default::default())')] : [];
  return [
    ...distantFrom(text, type, { number, text: changed('right + "~"') }),
    ...(/Result\b/.test(type) ? inResult : [changed('let _ = right; Default::default()')]),
    ['{ if true { panic!() } ', ' }'],
  ];
}

export const rust: Language = {
  name: 'Rust',
  files: /\.rs$/,
  grammar: 'tree-sitter-rust/tree-sitter-rust.wasm',
  spoiler: SYNTAX_ERROR,
  blocks: '(function_item name: (_) @header) @block',
  literals:
    '(string_literal) @text [(integer_literal) (float_literal)] @number [(line_comment) (block_comment)] @comment',
  telltales: /\bcfg!\(.*\btest\b|\bcfg\(not\(test\)/,
  faults: {
    query: `
      (function_item name: (_) @name) @unit
      [(impl_item type: (_) @name) (mod_item name: (_) @name) (trait_item name: (_) @name)] @scope
      (function_item return_type: (_) @result) @function
      [(expression_statement) (let_declaration) (const_item) (static_item) (match_arm)] @step
      (block (_expression) @step .)
      [(string_literal) (raw_string_literal) (char_literal)] @string
      [(line_comment) (block_comment) (use_declaration) (attribute_item) (inner_attribute_item)] @comment
      [(struct_item) (enum_item) (type_item)] @type
      (if_expression condition: (_expression) @condition)
      (return_expression (_) @return)
      (function_item body: (block (_expression) @return .))
      (function_item body: (block (expression_statement [(if_expression) (match_expression)] @return .) .))
      [(const_item value: (_) @value) (static_item value: (_) @value)]
      (expression_statement [(call_expression) (assignment_expression) (compound_assignment_expr) (try_expression)
        (macro_invocation) (for_expression) (break_expression) (continue_expression)]) @drop`,
    arid: /^((log|tracing)::)?(trace|debug|info|warn|error|eprintln|debug_assert\w*|unreachable)!|^(pub )?const \w*VERSION/,
    aridUnits: /(^|\.)(tests?\.|test_|main$|hash$)/,
    unalterable: /^self$/,
    environmental: /cfg!/,
    variants: {
      return: wrongResults,
      value: (text) => distantFrom(text, '', { number: ['', ' + 1'], text: ['concat!("~", ', ')'] }),
      condition: () => [['!(', ')']],
      drop: () => [['if false { ', ' }']],
    },
  },
  inlineTests: {
    query: `
      [(function_item name: (_) @name) (mod_item name: (_) @name) (struct_item name: (_) @name) (enum_item name: (_) @name)
        (trait_item name: (_) @name) (const_item name: (_) @name) (macro_definition name: (_) @name)
        (impl_item type: (_) @name) (use_declaration)] @item`,
    slotsIn: testsIn,
  },
};
