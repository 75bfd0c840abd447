import { basename } from 'node:path';
import type { Language as Grammar, Node, Query, Tree } from 'web-tree-sitter';
import { installedPath } from '../core/installed.js';
import type { Language } from './language.js';
import type { Match, Span } from './span.js';

// The one place that knows the parser. It and each grammar are loaded only when a change needs them.

/** Past this a file is generated, and is not parsed. */
export const MOST_PARSED_LENGTH = 1024 * 1024;

const shipped = (file: string) => installedPath('dist', basename(file));

async function loadRuntime() {
  const runtime = await import('web-tree-sitter');
  await runtime.Parser.init({ locateFile: shipped });
  return { runtime, parser: new runtime.Parser() };
}

let loading: ReturnType<typeof loadRuntime> | undefined;
const grammars = new Map<string, Promise<Grammar>>();
const queries = new Map<string, Query>();

/** The two versions of a file are asked many things in turn. */
const TREES_KEPT = 4;
const trees = new Map<string, Tree | null>();

function treeOf(key: string, parse: () => Tree | null): Tree | null {
  const tree = trees.get(key) ?? parse();
  trees.delete(key);
  trees.set(key, tree);
  for (const [oldest, old] of [...trees].slice(0, -TREES_KEPT)) if (trees.delete(oldest)) old?.delete();
  return tree;
}

const spanOf = (node: Node, text: string): Span => ({
  from: node.startIndex,
  to: node.endIndex,
  line: node.startPosition.row + 1,
  lastLine: node.endPosition.row + 1,
  text: text.slice(node.startIndex, node.endIndex),
});

/** What a query matches in a text. A match with a syntax error inside it is left out, unless `tolerant` is set. */
export async function matchesIn(language: Language, text: string, source: string, tolerant = false): Promise<Match[]> {
  loading ??= loadRuntime();
  const { runtime, parser } = await loading;
  const pending = grammars.get(language.name) ?? runtime.Language.load(shipped(language.grammar));
  grammars.set(language.name, pending);
  const grammar = await pending;
  const query = queries.get(language.name + source) ?? new runtime.Query(grammar, source);
  queries.set(language.name + source, query);
  const tree = treeOf(language.name + text, () => parser.setLanguage(grammar).parse(text));
  return (tree ? query.matches(tree.rootNode) : [])
    .filter(({ captures }) => tolerant || !captures.some(({ node }) => node.hasError))
    .map(({ captures }) => Object.fromEntries(captures.map(({ name, node }) => [name, spanOf(node, text)])));
}

export const parses = async (language: Language, text: string): Promise<boolean> =>
  (await matchesIn(language, text, '[(ERROR) (MISSING)] @error', true)).length === 0;
