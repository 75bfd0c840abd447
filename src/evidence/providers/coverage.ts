import type { FileDiff } from '../../experiments/file-diff.js';
import type { Observation } from '../../gates/metrics.js';
import { named } from '../../verdict/details.js';
import type { EvidenceProvider, Tables } from '../provider.js';
import { CULPRITS_KEPT, pooledOnly } from '../provider.js';
import { CoverageTable } from '../tables/coverage.js';

export const coverageTables: Tables<CoverageTable> = () => ({
  candidate: new CoverageTable(),
  baseline: new CoverageTable(),
});

const SOURCE_EXTENSIONS =
  /\.([cm]?[jt]sx?|vue|svelte|py|go|rs|java|kt|scala|groovy|rb|php|cs|fs|swift|mm?|c|cc|cpp|cxx|dart|exs?|erl|lua)$/i;

/** Tests, type declarations and tool configuration, which coverage tools leave out by default. */
const NOT_MEASURED =
  /(^|\/)(tests?|__tests__|spec|testdata|fixtures)\/|(^|\/)(test_[^/]*|conftest|setup)\.py$|[._](test|spec)\.[^/.]+$|\.d\.[cm]?ts$|\.config\.[^/.]+$/;

const NOT_CODE = /^\s*($|\/\/|\/\*(?!.*\*\/\s*\w)|\*( |\/|$)|#( |!|$)|-- |[\])}{;,]+\s*$)/;

/** A file that the report omits has no known executable lines, so each line that looks like code counts as uncovered. */
function changedLineCoverage(
  table: CoverageTable,
  changed: readonly FileDiff[],
): { found: number; uncovered: string[] } {
  let found = 0;
  const uncovered: string[] = [];
  for (const { path, added: lines } of changed) {
    const reported = table.files.get(path);
    for (const { number, text } of lines) {
      if (!reported && NOT_CODE.test(text)) continue;
      const hit = reported ? reported.lines.get(number) : false;
      if (hit !== undefined) found++;
      if (hit === false) uncovered.push(`${path}:${number}`);
    }
  }
  return { found, uncovered };
}

const coverageShare = (hit: number, found: number): Observation => ({
  n: found,
  value: found === 0 ? null : Math.floor((hit * 10_000) / found),
});

export const coverageProvider: EvidenceProvider = {
  id: 'coverage/v1',
  sourceDigest: 'sha256:daa3cca351bf216948a23ceb3d0ed395d2258c5a6531ffc2a1ff4864905e059f',
  since: 1,
  reads: 'an LCOV or Cobertura report',
  pooledOnly: true,
  resultCount: 'linesFound',
  metrics: {
    'line-coverage': { kind: 'scalar', inBps: true },
    'branch-coverage': { kind: 'scalar', inBps: true },
    'changed-line-coverage': { kind: 'scalar', inBps: true, readsDiff: true, needs: 'a git base to compare with' },
  },
  totals: (evidence) => evidence.tables(coverageTables).candidate.counts(),
  covers: (evidence, path) =>
    evidence.tables(coverageTables).candidate.files.has(path) ||
    (SOURCE_EXTENSIONS.test(path) && !NOT_MEASURED.test(path)),
  measure(evidence, { changed }) {
    if (!evidence.has(this.id, 'candidate')) return undefined;
    const { candidate } = evidence.tables(coverageTables);
    const counts = candidate.counts();
    const whole = {
      'line-coverage': coverageShare(counts.linesHit, counts.linesFound),
      'branch-coverage': coverageShare(counts.branchesHit, counts.branchesFound),
    };
    if (!changed) return { metrics: pooledOnly(whole) };
    const { found, uncovered } = changedLineCoverage(candidate, changed);
    // With nothing changed, the report as a whole is the support: an empty report still holds.
    const share = found > 0 ? coverageShare(found - uncovered.length, found) : { n: counts.linesFound, value: 10_000 };
    return {
      metrics: pooledOnly({ ...whole, 'changed-line-coverage': share }),
      culprits: { 'changed-line-coverage': named(uncovered.slice(0, CULPRITS_KEPT)) },
      warnings:
        found > 0 ? [] : ['No executable line differs from the base, so changed-line coverage has nothing to miss.'],
    };
  },
};
