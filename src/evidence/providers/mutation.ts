import type { ChangedCode } from '../../change/code-lines.js';
import { linesOf } from '../../change/file-diff.js';
import { label, plural, quoteSome } from '../../core/text.js';
import type { Observation } from '../../gates/metrics.js';
import type { Counts } from '../counts.js';
import type { EvidenceProvider, Tables } from '../provider.js';
import { CULPRITS_KEPT, pooledOnly } from '../provider.js';
import type { Reading } from '../reading.js';
import { isMeasurable } from '../tables/changed-coverage.js';
import type { PathHints } from '../tables/report-paths.js';

export interface Mutant {
  first: number;
  last: number;
  /** `invalid` is for one that did not compile or run. Like an ignored one, it is outside the score. */
  fate: 'detected' | 'undetected' | 'ignored' | 'invalid' | 'pending';
  /** What was changed. With its place, it tells two reports' mutants apart. */
  change: string;
}

export interface MutatedFile {
  /** By place and change. */
  mutants: Map<string, Mutant>;
  /** The text that was mutated, where the report has it. */
  source?: string | undefined;
}

export const mutantTables: Tables<Map<string, MutatedFile>> = () => ({ candidate: new Map(), baseline: new Map() });

const mutantsIn = (files: Iterable<MutatedFile>) => [...files].flatMap(({ mutants }) => [...mutants.values()]);

function tally(mutants: readonly Mutant[]): Counts {
  const count = (fate: Mutant['fate']) => mutants.filter((mutant) => mutant.fate === fate).length;
  return {
    mutants: mutants.length,
    detected: count('detected'),
    undetected: count('undetected'),
    ignored: count('ignored'),
  };
}

/** Adds one report's mutants under the names that their files have here, and gives its counts. */
export function addMutants(reading: Reading, files: ReadonlyMap<string, MutatedFile>, hints?: PathHints): Counts {
  const table = reading.table(mutantTables);
  const locate = reading.locate([...files.keys()], hints);
  for (const [path, { mutants, source }] of files) {
    const name = locate(path) ?? `?/${path}`;
    const known = table.get(name) ?? { mutants: new Map(), source };
    table.set(name, known);
    for (const [key, mutant] of mutants)
      if (known.mutants.get(key)?.fate !== 'detected') known.mutants.set(key, mutant);
  }
  const all = mutantsIn(files.values());
  const pending = all.filter(({ fate }) => fate === 'pending').length;
  if (pending > 0) reading.partial(`${pending} of its ${all.length} mutants have not been tried`);
  return tally(all);
}

function scoreOf(mutants: readonly Mutant[]): Observation {
  const { detected = 0, undetected = 0 } = tally(mutants);
  const n = detected + undetected;
  return { n, value: n === 0 ? null : Math.floor((detected * 10_000) / n) };
}

function onChangedLines(table: ReadonlyMap<string, MutatedFile>, changed: readonly ChangedCode[]) {
  const touched = changed.flatMap(({ path, added }) =>
    [...(table.get(path)?.mutants.values() ?? [])]
      .filter(({ first, last }) => added.some(({ number }) => first <= number && number <= last))
      .map((mutant) => ({ ...mutant, path })),
  );
  const sameText = (a: string, b: string) => linesOf(a.trim()).join('\n') === linesOf(b.trim()).join('\n');
  const isUnmeasured = ({ path, after, added, statements }: ChangedCode) => {
    const file = table.get(path);
    if (file)
      return added.length > 0 && file.source !== undefined && file.source !== '' && !sameText(file.source, after);
    return [...statements.values()].some(({ isExecutable }) => isExecutable);
  };
  return { touched, unmeasured: changed.filter(isUnmeasured).map(({ path }) => path) };
}

export const mutationProvider: EvidenceProvider = {
  id: 'mutation/v1',
  sourceDigest: 'sha256:0cb1e3a29c848e16fd0f217b5644d382b60539adee41fcd142b030b3690459e3',
  since: 2,
  reads: 'a mutation report from Stryker or PIT',
  pooledOnly: true,
  resultCount: 'mutants',
  metrics: {
    'mutation-score': { kind: 'scalar', inBps: true },
    'changed-line-mutation-score': {
      kind: 'scalar',
      inBps: true,
      readsDiff: true,
      needs: 'every changed file as it is now, and a git base to compare with',
    },
    'newly-ignored-mutants': { kind: 'proportion' },
  },
  totals: (evidence) => tally(mutantsIn(evidence.tables(mutantTables).candidate.values())),
  covers: (evidence, path) => {
    const { candidate } = evidence.tables(mutantTables);
    const familyOf = (file: string) => file.replace(/\.[cm]?[jt]sx?$/, '.js').replace(/.*\./s, '');
    return isMeasurable(path, candidate) && [...candidate.keys()].some((other) => familyOf(other) === familyOf(path));
  },
  measure(evidence, { changed }) {
    if (!evidence.has(this.id, 'candidate')) return undefined;
    const { candidate, baseline } = evidence.tables(mutantTables);
    const all = mutantsIn(candidate.values());
    const { ignored = 0 } = tally(all);
    const isCompared = evidence.has(this.id, 'baseline');
    const events = isCompared ? Math.max(0, ignored - (tally(mutantsIn(baseline.values())).ignored ?? 0)) : 0;
    const whole = { 'mutation-score': scoreOf(all), 'newly-ignored-mutants': { n: all.length, events } };
    const warnings =
      ignored > 0 && !isCompared
        ? [`${plural(ignored, 'mutant')} ignored, with no baseline to show whether that is new.`]
        : [];
    if (!changed) return { metrics: pooledOnly(whole), warnings };

    const { touched, unmeasured } = onChangedLines(candidate, changed);
    const score = scoreOf(touched);
    // With no mutant on a changed line, the report as a whole is the support. Ignoring all that there are shows nothing.
    const owesNothing = score.n === 0 && !touched.some(({ fate }) => fate === 'ignored');
    if (unmeasured.length > 0)
      warnings.push(
        `The mutation report lacks ${quoteSome(unmeasured)}, or has another version of it. Run the tool on it, or have a person list it under evidence.mutation.exclude.`,
      );
    const survivors = touched.filter(({ fate }) => fate === 'undetected').slice(0, CULPRITS_KEPT);
    return {
      metrics: pooledOnly({
        ...whole,
        ...(unmeasured.length === 0 && {
          'changed-line-mutation-score': owesNothing ? { n: all.length, value: 10_000 } : score,
        }),
      }),
      culprits: {
        'changed-line-mutation-score': survivors.map(({ path, first, change }) => ({
          name: path,
          place: `${path}:${first}`,
          text: `No test noticed ${label(change, 200)}`,
        })),
      },
      warnings,
    };
  },
};
