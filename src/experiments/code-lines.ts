import type { SyntaxNode } from '@lezer/common';
import type { FileDiff } from './file-diff.js';
import { linesOf } from './file-diff.js';
import type { Language } from './probes/language.js';
import { childrenOf } from './probes/language.js';
import { languageOf, lineFinder, MOST_PARSED_LENGTH } from './probes/languages.js';

// Which lines of a file are code, and which statement each belongs to. Coverage reports name only some of them.

/** The lines from `first` to `last` run together. For a block statement they are its head. */
export interface CodeStatement {
  first: number;
  last: number;
  /** Every coverage tool has a line for a statement like it. */
  isExecutable: boolean;
}

/** A changed file, with the statement of each added line that is code. */
export interface ChangedCode extends FileDiff {
  statements: Map<number, CodeStatement>;
}

export const BLANK_OR_COMMENT = /^\s*($|\/\/|\/\*(?!.*\*\/\s*\w)|#( |!|$)|-- )/;
const NOT_CODE = /^\s*(\*( |\/|$)|[\])}{;,]+\s*$|end\s*$)/;
const DECLARES = /^\s*(import|package|using|namespace|use|#\s*(include|pragma|if\w*|endif|else))\b|^\s*@\w+/;
const EXECUTES =
  /\b(return|throw|raise)\b|^\s*(if|for|while)\b|^\s*[\w.:>-]+\(.*|^\s*(?!(public|private|protected|static|const|final|type|using)\b)(\w+ )?[\w.[\]]+ *[:+*/-]?= /;
const EXECUTABLE_NODES = /^(Expression|Return|Throw|Raise|Assign|Update|If|For|While)Statement$/;

/** Without a parser, a statement goes on while a round or square bracket is open, or an operator joins two lines. */
function guessedStatements({ after, added }: FileDiff): Map<number, CodeStatement> {
  const lines = linesOf(after).map((line) =>
    line.replace(/"(\\.|[^"\\])*"|'(\\.|[^'\\])'|\/\/.*|(^|\s)# .*/g, '""').trim(),
  );
  const open: string[] = [];
  const all: CodeStatement[] = [];
  const isInterface = /^\s*(public\s+)?@?interface\s/m.test(after);
  for (const [at, line] of lines.entries()) {
    const previous = all.at(-1);
    const goesOn =
      /[([]/.test(open.at(-1) ?? '') ||
      /^(\.\w|[?+]|&&|\|\|)/.test(line) ||
      /([=.\\]|[^+]\+|&&|\|\|)$/.test(lines[at - 1] ?? '');
    const statement =
      goesOn && previous
        ? previous
        : { first: at + 1, last: at + 1, isExecutable: !isInterface && EXECUTES.test(line) };
    statement.last = at + 1;
    all.push(statement);
    for (const [bracket] of line.matchAll(/[()[\]{}]/g)) {
      if ('([{'.includes(bracket)) open.push(bracket);
      else open.pop();
    }
  }
  const code = added.filter(({ text }) => !BLANK_OR_COMMENT.test(text) && !NOT_CODE.test(text) && !DECLARES.test(text));
  return new Map(
    code.flatMap(({ number }) => {
      const statement = all[number - 1];
      return statement ? [[number, statement] as const] : [];
    }),
  );
}

function parsedStatements(language: Language, { path, after, added }: FileDiff): Map<number, CodeStatement> {
  const tree = language.parse(path, after);
  const lineAt = lineFinder(after);
  const starts = [0, ...[...after.matchAll(/\n/g)].map(({ index }) => index + 1)];
  const statements = new Map<number, CodeStatement>();
  for (const { number, text } of added.filter((line) => !/^\s*($|[\])}{;,]+\s*$)/.test(line.text))) {
    const around: SyntaxNode[] = [];
    for (
      let node: SyntaxNode | null = tree.resolveInner(
        (starts[number - 1] ?? 0) + (/^\s*(\/\*.*?\*\/\s*(?=\S))*/.exec(text)?.[0].length ?? 0),
        1,
      );
      node;
      node = node.parent
    )
      around.push(node);
    const node = around.find((one) => language.isStatement(one));
    if (!node || around.some((one) => language.isInert(one, after))) continue;
    const body = childrenOf(node).find(({ name }) => /Body|Block/.test(name));
    const last = lineAt(body ? body.from : node.to - 1);
    // The `else` of a block statement is no part of its head.
    statements.set(
      number,
      number > last
        ? { first: number, last: number, isExecutable: false }
        : { first: lineAt(node.from), last, isExecutable: EXECUTABLE_NODES.test(node.name) },
    );
  }
  return statements;
}

export async function changedCode(diff: FileDiff): Promise<ChangedCode> {
  const language =
    diff.added.length > 0 && diff.after.length <= MOST_PARSED_LENGTH ? await languageOf(diff.path) : undefined;
  return { ...diff, statements: language ? parsedStatements(language, diff) : guessedStatements(diff) };
}
