import { label } from '../../core/text.js';
import { Collection } from '../../evidence/collection.js';
import { lookalikeWarnings, sliceSizes } from '../../evidence/measure.js';
import { namedFiles, streamOf } from '../../host/paths.js';
import { packById } from '../../packs/compose.js';
import { metricsReadBy } from '../../packs/resolve.js';
import type { Columns } from '../../policy/columns.js';
import { evidenceRules } from '../../policy/policy.js';
import type { Call } from '../../workspace/call.js';
import { logAccess } from '../../workspace/ledgers.js';
import { catalogOf, openWorkspace } from '../../workspace/workspace.js';

export async function inspectEvidence(
  { evidence, columns }: { evidence: string[]; columns?: Columns | undefined },
  call: Call,
) {
  const workspace = await openWorkspace(call.session);
  const collection = new Collection({
    columns: columns ?? evidenceRules(workspace.policy).get('evals/v1')?.columns ?? {},
  });
  for (const file of namedFiles(workspace.root, evidence)) {
    call.progress(`Reading ${file.path}`);
    const { digest } = await collection.read({
      path: file.path,
      role: 'candidate',
      origin: 'workspace',
      bytes: streamOf(file, call.signal),
    });
    await logAccess(workspace, digest);
  }
  const { catalog } = await catalogOf(workspace);
  const { files, candidate, records } = collection;
  const offered = new Set([...files.map(({ provider }) => provider), ...records.keys()]);
  const lacking = {
    'score-difference': candidate.items.scores,
    'p95-latency-ms': candidate.items.latencies,
    'cost-per-item-usd': candidate.items.costs,
  };
  const fits = (id: string) => {
    const read = metricsReadBy([packById(catalog, id)]);
    return (
      read.size > 0 &&
      [...read.keys()].every((provider) => offered.has(provider)) &&
      !Object.entries(lacking).some(([metric, column]) => column.empty && read.get('evals/v1')?.has(metric))
    );
  };
  const sizes = [...sliceSizes(collection, 'candidate')];
  return {
    files: files.map(({ path, format, provider, digest, counts }) => ({
      path: label(path, 200),
      format,
      provider,
      digest,
      counts,
    })),
    merged:
      files.length < 2
        ? undefined
        : {
            tests: offered.has('tests/v1') ? candidate.tests.totals : undefined,
            coverage: offered.has('coverage/v1') ? candidate.coverage.counts() : undefined,
            findings: offered.has('findings/v1') ? candidate.findings : undefined,
            evals: offered.has('evals/v1') ? { items: candidate.items.size } : undefined,
          },
    slices: sizes.map(([slice]) => label(slice)),
    sliceItems: sizes.map(([, size]) => size),
    packs: [...catalog.packs.keys()].filter(fits).sort(),
    warnings: [
      ...collection.ambiguities,
      ...collection.partial.map((reason) => `This cannot promote. ${reason}.`),
      ...(files.some(({ counts }) => counts.ungraded)
        ? ['Some rows have a score but no verdict. Pass-rate packs need columns.passAt, the least score that passes.']
        : []),
      ...lookalikeWarnings(sizes.map(([slice]) => slice)),
      ...collection.warnings,
    ],
  };
}
