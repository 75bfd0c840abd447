import { languageOf } from '../../languages/languages.js';
import { MOST_PARSED_LENGTH, matchesIn } from '../../languages/parser.js';
import type { Span, Wrapping } from '../../languages/span.js';
import { spliced } from '../../languages/span.js';
import { capturesOf } from '../outline.js';

/** A comment, a spread or a keyword argument. */
const NO_VALUE = /^(#|\/[/*]|\*|\.\.\.|\w+=[^=>])/;
const IS_WRITTEN_OUT = /^(\w?['"`]|[-\d[{]|(true|false|null|none)$)/i;

/**
 * A test file whose assertions expect something wrong, or undefined if it has none. Each is named by its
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
  const found = matches.flatMap(({ assertion, first, second, truth }) => {
    const expected = truth ?? (second && !IS_WRITTEN_OUT.test(first?.text ?? '') ? second : first);
    const isAsked = only?.includes(`${path}:${assertion?.line}`) ?? true;
    return assertion && expected && isAsked && !NO_VALUE.test(expected.text)
      ? { assertion, expected, isTruth: truth !== undefined }
      : [];
  });
  // A test that fails in a loop would not make the rest of its calls.
  const loud = found.findLast(
    ({ assertion }) => !loops.some(({ from, to }) => from <= assertion.from && assertion.to <= to),
  );
  const wrappings = found.flatMap((one): [Span, Wrapping][] => {
    const wrapping = calls.checked(`${path}:${one.assertion.line}`, only !== undefined || one === loud, one);
    return wrapping
      ? [
          [one.assertion, wrapping.assertion],
          [one.expected, wrapping.expected],
        ]
      : [];
  });
  return wrappings.length > 0 ? calls.withChecks(spliced(text, wrappings)) : undefined;
}
