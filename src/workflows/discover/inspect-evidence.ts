import { label } from '../../core/text.js';
import { Collection } from '../../evidence/collection.js';
import { lookalikeWarnings, sliceSizes } from '../../evidence/slices.js';
import { namedFiles } from '../../host/find-files.js';
import { streamOf } from '../../host/paths.js';
import { packById } from '../../packs/compose.js';
import { metricsReadBy } from '../../packs/resolve.js';
import { policyColumns } from '../../policy/admission.js';
import type { Columns } from '../../policy/columns.js';
import type { Call } from '../../workspace/call.js';
import { logAccess } from '../../workspace/ledgers.js';
import { catalogOf, openWorkspace } from '../../workspace/workspace.js';

export async function inspectEvidence(
  { evidence, columns }: { evidence: string[]; columns?: Columns | undefined },
  call: Call,
) {
  const workspace = await openWorkspace(call.session);
  const collection = new Collection({
    columns: columns ?? policyColumns(workspace.policy, workspace.builtIns) ?? {},
  });
  for (const file of namedFiles(workspace, evidence)) {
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
  const { files, rows } = collection;
  const offered = workspace.builtIns.filter(({ id }) => collection.has(id, 'candidate') || rows.has(id));
  const isServed = (id: string, metrics: ReadonlySet<string>) =>
    offered.some((provider) => provider.id === id && !provider.lacking?.(collection).some((name) => metrics.has(name)));
  const fits = (id: string) => {
    const read = [...metricsReadBy([packById(catalog, id)])];
    return read.length > 0 && read.every(([provider, metrics]) => isServed(provider, metrics));
  };
  const totals = offered.flatMap((provider) =>
    provider.totals ? [[provider.id.replace(/\/v\d+$/, ''), provider.totals(collection)]] : [],
  );
  const sizes = [...sliceSizes(collection, offered, 'candidate')];
  return {
    files: files.map(({ path, format, provider, digest, counts }) => ({
      path: label(path, 200),
      format,
      provider,
      digest,
      counts,
    })),
    merged: files.length < 2 ? undefined : Object.fromEntries(totals),
    slices: sizes.map(([slice]) => label(slice)),
    sliceItems: sizes.map(([, size]) => size),
    packs: [...catalog.packs.keys()].filter(fits).sort(),
    warnings: [
      ...collection.ambiguities,
      ...collection.incomplete().map((reason) => `This cannot promote. ${reason}.`),
      ...(files.some(({ counts }) => counts.ungraded)
        ? ['Some rows have a score but no verdict. Pass-rate packs need columns.passAt, the least score that passes.']
        : []),
      ...lookalikeWarnings(sizes.map(([slice]) => slice)),
      ...collection.warnings,
    ],
  };
}
