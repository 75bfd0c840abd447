import { groupBy, sortBy } from '../core/order.js';
import { digestOf } from '../integrity/digest.js';
import type { Faults, Language, Span } from '../languages/language.js';
import { languageOf } from '../languages/languages.js';
import { MOST_PARSED_LENGTH, matchesIn } from '../languages/parser.js';
import { isCode, isTypesOnly } from './code-files.js';
import type { FileDiff, Line } from './file-diff.js';

/** One fault, in one changed expression. */
export interface Probe {
  path: string;
  line: number;
  kind: 'return' | 'condition';
  /** The expression as the change wrote it. */
  code: string;
  /** Names the probe whatever line it is on. Stored approvals hold it. */
  id: string;
  /** The whole file with the fault in it. */
  apply(): string;
}

/** Code that is not the product: nobody is asked to test it. */
const NOT_PRODUCT =
  /(?<!(^|\/)(src|lib|app)(\/.*)?)(^|\/)(docs?|examples?|samples?|demos?|playgrounds?|scripts|bench|benchmarks?)\/|(^|\/)(migrations|\.[^/]+)\/|\.(config|min|stories)\.\w+$|(^|\/)(setup|noxfile)\.py$/;

/** An expression without what a formatter changes. */
const shapeOf = (kind: string, code: string) =>
  `${kind} ${code
    .replace(/\s|,(?=\s*[)\]}])/g, '')
    .replace(/^\((.*)\)$/, '$1')
    .replaceAll('"', "'")}`;

/** The expressions on some lines that a fault can go into, in their order. */
async function sitesOn(lines: readonly Line[], text: string, language: Language, faults: Faults) {
  const numbers = new Set(lines.map(({ number }) => number));
  const isTouched = ({ line, lastLine }: Span) =>
    Array.from({ length: lastLine - line + 1 }, (_, at) => line + at).some((number) => numbers.has(number));
  const sites = (lines.length > 0 ? await matchesIn(language, text, faults.query) : []).flatMap(
    ({ condition, return: value }): (Span & Pick<Probe, 'kind'>)[] => {
      if (condition) return faults.environmental.test(condition.text) ? [] : [{ ...condition, kind: 'condition' }];
      return value && !faults.unalterable.test(value.text) ? [{ ...value, kind: 'return' }] : [];
    },
  );
  return sites.filter(isTouched).sort((a, b) => a.from - b.from);
}

/** Takes one from each list in turn. */
function inTurns<T>(lists: readonly T[][]): T[] {
  const longest = lists.reduce((most, { length }) => Math.max(most, length), 0);
  return Array.from({ length: longest }, (_, at) => lists.flatMap((list) => list.slice(at, at + 1))).flat();
}

/**
 * Every probe of a change, best first, and the changed code files that have no parser. The order follows from the code
 * alone, so writing the test that a survivor asks for does not draw other probes. Code that only moved is left alone.
 */
export async function probesOf(
  diffs: readonly FileDiff[],
  excluded: readonly string[],
): Promise<{ probes: Probe[]; unparsed: string[] }> {
  const known = new Map<string, number>();
  const found: Probe[] = [];
  const unparsed: string[] = [];
  for (const { path, before, after, added, removed } of diffs.filter(
    (diff) => !NOT_PRODUCT.test(diff.path) && !excluded.includes(diff.path),
  )) {
    const language = Math.max(before.length, after.length) > MOST_PARSED_LENGTH ? undefined : languageOf(path);
    const faults = language?.faults;
    if (!language || !faults) {
      if (isCode(path) && added.length > 0 && !isTypesOnly(path)) unparsed.push(path);
      continue;
    }
    for (const { kind, text } of await sitesOn(removed, before, language, faults))
      known.set(shapeOf(kind, text), (known.get(shapeOf(kind, text)) ?? 0) + 1);
    const seen = new Map<string, number>();
    for (const { kind, text: code, line, from, to } of await sitesOn(added, after, language, faults)) {
      const shape = shapeOf(kind, code);
      seen.set(shape, (seen.get(shape) ?? 0) + 1);
      const fault = kind === 'return' ? faults.falsified : faults.inverted;
      found.push({
        path,
        line,
        kind,
        code,
        id: digestOf([path, shape, seen.get(shape)]),
        apply: () => faults.completed(after.slice(0, from) + fault(code) + after.slice(to)),
      });
    }
  }
  const fresh = found.filter(({ kind, code }) => {
    const left = known.get(shapeOf(kind, code)) ?? 0;
    known.set(shapeOf(kind, code), left - 1);
    return left <= 0;
  });
  const byFile = groupBy(
    sortBy(fresh, ({ kind, id }) => `${kind === 'return' ? 0 : 1} ${id}`),
    ({ path }) => path,
  );
  return { probes: inTurns([...byFile.values()]), unparsed };
}
