import { quoteSome } from '../../core/text.js';
import type { Observation } from '../../gates/metrics.js';
import { named } from '../../verdict/details.js';
import type { Counts } from '../counts.js';
import type { EvidenceProvider, Tables } from '../provider.js';
import { CULPRITS_KEPT, pooledOnly } from '../provider.js';
import type { Reading } from '../reading.js';
import { changedLineCoverage, isMeasurable } from '../tables/changed-coverage.js';
import { CoverageTable } from '../tables/coverage.js';
import type { PathHints } from '../tables/report-paths.js';

export const coverageTables: Tables<CoverageTable> = () => ({
  candidate: new CoverageTable(),
  baseline: new CoverageTable(),
});

const coverageShare = (hit: number, found: number): Observation => ({
  n: found,
  value: found === 0 ? null : Math.floor((hit * 10_000) / found),
});

function dropBetween(baseline: CoverageTable, candidate: CoverageTable): Observation {
  const shareIn = (table: CoverageTable) => coverageShare(table.counts().linesHit, table.counts().linesFound).value;
  const before = shareIn(baseline);
  const now = shareIn(candidate);
  const n = candidate.counts().linesFound;
  if (before == null || now == null) return { n, value: null };
  return { n, value: before - now, unit: '%', compared: { before: before / 100, now: now / 100 } };
}

export const coverageProvider: EvidenceProvider = {
  id: 'coverage/v1',
  sourceDigest: 'sha256:daa3cca351bf216948a23ceb3d0ed395d2258c5a6531ffc2a1ff4864905e059f',
  since: 1,
  reads: 'a coverage report, such as LCOV or Cobertura',
  pooledOnly: true,
  resultCount: 'linesFound',
  metrics: {
    'line-coverage': { kind: 'scalar', inBps: true },
    'branch-coverage': { kind: 'scalar', inBps: true },
    'line-coverage-drop': {
      kind: 'scalar',
      inBps: true,
      needs: "the base's coverage as a baseline",
      needsBaseline: true,
    },
    'changed-line-coverage': {
      kind: 'scalar',
      inBps: true,
      readsDiff: true,
      needs: 'the lines that changed, and a git base to compare with',
    },
  },
  totals: (evidence) => evidence.tables(coverageTables).candidate.counts(),
  covers: (evidence, path) => isMeasurable(path, evidence.tables(coverageTables).candidate.files),
  measure(evidence, { changed }) {
    if (!evidence.has(this.id, 'candidate')) return undefined;
    const { candidate, baseline } = evidence.tables(coverageTables);
    const counts = candidate.counts();
    const whole = {
      'line-coverage': coverageShare(counts.linesHit, counts.linesFound),
      'branch-coverage': coverageShare(counts.branchesHit, counts.branchesFound),
      ...(evidence.has(this.id, 'baseline') && { 'line-coverage-drop': dropBetween(baseline, candidate) }),
    };
    if (!changed) return { metrics: pooledOnly(whole) };
    const { found, uncovered, unreported } = changedLineCoverage(candidate, changed);
    if (unreported.length > 0)
      return {
        metrics: pooledOnly({ ...whole, 'changed-line-coverage': { n: 0, value: null } }),
        warnings: [
          `The coverage report lists the file, but no line of the code that changed at ${quoteSome(unreported)}. Measure the code as it is now, line by line.`,
        ],
      };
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

/** Adds one report's files under the names that they have here, and gives the report's own counts. */
export function addCoverage(reading: Reading, table: CoverageTable, hints?: PathHints): Counts {
  const locate = reading.locate([...table.files.keys()], hints);
  // A file that is not ours counts in the totals, under a name that no file here has.
  reading.table(coverageTables).merge(table, (path) => locate(path) ?? `?/${path.replaceAll('../', '')}`);
  return table.counts();
}
