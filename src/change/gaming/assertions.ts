import { languageOf } from '../../languages/languages.js';
import { MOST_PARSED_LENGTH, matchesIn } from '../../languages/parser.js';
import type { Span, Wrapping } from '../../languages/span.js';
import { spliced } from '../../languages/span.js';
import { capturesOf } from '../outline.js';

const IS_WRITTEN_OUT = /^(\w?['"`]|[-\d[{]|(true|false|null|none)$)/i;

/**
 * A test file whose assertions of equality expect something wrong, or undefined if it has none. Each is named by its
 * place. With `only`, those alone are altered, and all fail their tests. Otherwise one does, and the others only note
 * whether they would.
 */
export async function withWrongExpectations(
  path: string,
  text: string,
  only?: readonly string[],
): Promise<string | undefined> {
  const language = text.length > MOST_PARSED_LENGTH ? undefined : languageOf(path);
  const calls = language?.calls;
  if (!language || !calls) return undefined;
  const matches = await matchesIn(language, text, calls.assertions);
  const loops = capturesOf(matches, 'loop');
  const found = matches.flatMap(({ assertion, first, second }) =>
    assertion && first && (only?.includes(`${path}:${assertion.line}`) ?? true)
      ? { assertion, expected: second && !IS_WRITTEN_OUT.test(first.text) ? second : first }
      : [],
  );
  // A test that fails in a loop would not make the rest of its calls.
  const loud = found.findLast(
    ({ assertion }) => !loops.some(({ from, to }) => from <= assertion.from && assertion.to <= to),
  );
  const wrappings = found.flatMap((one): [Span, Wrapping][] => {
    const wrapping = calls.checked(`${path}:${one.assertion.line}`, only !== undefined || one === loud, one.assertion);
    return wrapping
      ? [
          [one.assertion, wrapping.assertion],
          [one.expected, wrapping.expected],
        ]
      : [];
  });
  return wrappings.length > 0 ? calls.withChecks(spliced(text, wrappings)) : undefined;
}
