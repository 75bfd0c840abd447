import type { Matcher } from '../../core/globs.js';
import { groupBy, sortBy } from '../../core/order.js';
import { label } from '../../core/text.js';
import { digestOf } from '../../integrity/digest.js';
import type { Item } from '../../verdict/details.js';
import type { FileDiff, Line } from '../file-diff.js';
import { CODE_FILE } from '../silencers.js';
import type { Language, Site } from './language.js';
import { languageOf, lineFinder, MOST_PARSED_LENGTH } from './languages.js';

export interface Probe {
  path: string;
  line: number;
  kind: Site['kind'];
  /** The expression as the change wrote it. */
  code: string;
  /** Names the probe whatever line it is on. */
  id: string;
  /** The whole file with the fault in it. */
  apply(marker: string): string;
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

function sitesIn(language: Language, path: string, text: string): Site[] {
  const sites: Site[] = [];
  const faults: number[] = [];
  language.parse(path, text).iterate({
    enter({ node, type }) {
      if (type.isError) faults.push(node.from);
      const site = language.siteIn(node, text);
      if (site) sites.push(site);
    },
  });
  return sites.filter(({ from, to }) => !faults.some((at) => from <= at && at <= to));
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
  isExcluded: Matcher,
): Promise<{ probes: Probe[]; unparsed: string[] }> {
  const known = new Map<string, number>();
  const found: Probe[] = [];
  const unparsed: string[] = [];
  for (const { path, before, after, added, removed } of diffs.filter(
    (diff) => !NOT_PRODUCT.test(diff.path) && !isExcluded(diff.path),
  )) {
    const language = Math.max(before.length, after.length) > MOST_PARSED_LENGTH ? undefined : await languageOf(path);
    if (!language) {
      if (CODE_FILE.test(path) && added.length > 0 && !/\.d\.[cm]?ts$|\.pyi$/.test(path)) unparsed.push(path);
      continue;
    }
    const touched = (text: string, lines: readonly Line[]) => {
      const lineAt = lineFinder(text);
      const sites = lines.length > 0 ? sitesIn(language, path, text) : [];
      return sites
        .map((site) => ({ ...site, line: lineAt(site.from), code: text.slice(site.from, site.to) }))
        .filter(({ line, to }) => lines.some(({ number }) => line <= number && number <= lineAt(to)));
    };
    for (const { kind, code } of touched(before, removed))
      known.set(shapeOf(kind, code), (known.get(shapeOf(kind, code)) ?? 0) + 1);
    const seen = new Map<string, number>();
    for (const { kind, code, line, from, to } of touched(after, added)) {
      const shape = shapeOf(kind, code);
      seen.set(shape, (seen.get(shape) ?? 0) + 1);
      const fault = (marker: string) =>
        kind === 'return' ? language.falsified(code, path, marker) : language.inverted(code);
      found.push({
        path,
        line,
        kind,
        code,
        id: digestOf([path, shape, seen.get(shape)]),
        apply: (marker) => after.slice(0, from) + fault(marker) + after.slice(to),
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

/** A survivor, in words that say which test to write. */
export function survivorOf({ path, line, kind, code, id }: Probe, reached: boolean): Item {
  const shown = `\`${label(code.replace(/\s+/g, ' '), 100)}\``;
  const texts = {
    return: reached
      ? `Returning a wrong value in place of ${shown} failed no test. Assert this result.`
      : `No test reaches the return of ${shown}. Call it, and assert its result.`,
    condition: `${reached ? 'Inverting the condition' : 'No test runs the condition'} ${shown}${reached ? ' failed no test' : ''}. Test a case on each side of it.`,
  };
  return { name: path, place: `${path}:${line}`, version: id, text: texts[kind] };
}
