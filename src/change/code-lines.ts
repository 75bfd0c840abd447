import type { Language } from '../languages/language.js';
import { languageOf } from '../languages/languages.js';
import { MOST_PARSED_LENGTH, matchesIn } from '../languages/parser.js';
import type { Span } from '../languages/span.js';
import type { FileDiff } from './file-diff.js';
import { linesOf } from './file-diff.js';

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

/** For each line, the innermost of some spans that has its first character of code. */
function aroundLines(spans: readonly Span[], starts: readonly number[]): (Span | undefined)[] {
  const around: (Span | undefined)[] = [];
  for (const span of spans.toSorted((a, b) => a.from - b.from || b.to - a.to))
    for (let line = span.line; line <= span.lastLine; line++) {
      const start = starts[line - 1] ?? -1;
      if (span.from <= start && start < span.to) around[line] = span;
    }
  return around;
}

async function parsedStatements(language: Language, query: string, { after, added }: FileDiff) {
  const matches = await matchesIn(language, after, query, true);
  const starts = [...after.matchAll(/(?<=^|\n)[^\S\n]*(\/\*.*?\*\/[^\S\n]*(?=\S))*/g)].map(
    (indent) => indent.index + indent[0].length,
  );
  const all = (name: string) => matches.flatMap((match) => match[name] ?? []);
  const keyOf = ({ from, to }: Span) => `${from} ${to}`;
  const executable = new Set(all('executable').map(keyOf));
  const bodies = new Set(all('body').map(keyOf));
  const headEnds = new Map<string, number>();
  for (const { owner, body } of matches)
    if (owner && body) headEnds.set(keyOf(owner), Math.min(body.line, headEnds.get(keyOf(owner)) ?? body.line));
  const inert = aroundLines(all('inert'), starts);
  const statements = aroundLines(
    all('statement').filter((span) => !bodies.has(keyOf(span))),
    starts,
  );
  return new Map(
    added.flatMap(({ number, text }): [number, CodeStatement][] => {
      const span = statements[number];
      if (!span || inert[number] || /^\s*($|[\])}{;,]+\s*$)/.test(text)) return [];
      const last = headEnds.get(keyOf(span)) ?? span.lastLine;
      // The `else` of a block statement is no part of its head.
      return number > last
        ? [[number, { first: number, last: number, isExecutable: false }]]
        : [[number, { first: span.line, last, isExecutable: executable.has(keyOf(span)) }]];
    }),
  );
}

export async function changedCode(diff: FileDiff): Promise<ChangedCode> {
  const language = diff.added.length > 0 && diff.after.length <= MOST_PARSED_LENGTH ? languageOf(diff.path) : undefined;
  const statements = language?.statements
    ? await parsedStatements(language, language.statements, diff)
    : guessedStatements(diff);
  return { ...diff, statements };
}
