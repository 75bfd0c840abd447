import { parseBytes } from '../../core/documents.js';
import { refuse } from '../../core/errors.js';
import { LIMITS } from '../../core/limits.js';
import { GateRegistry } from '../../evidence/gate-registry.js';
import { evaluateGates } from '../../gates/evaluate.js';
import type { GateReport } from '../../gates/report.js';
import { readBounded } from '../../host/files.js';
import { parseGateBinding } from '../../packs/binding.js';
import { findPack } from '../../packs/compose.js';
import { usedPackId } from '../../packs/floors.js';
import type { Call } from '../../workspace/call.js';
import { descriptorsOf, explainingPacks } from '../../workspace/governance/governance.js';
import { catalogOf, openGoverned } from '../../workspace/workspace.js';

export interface OfflineOptions {
  binding: string;
  metrics: string;
  holdout: string;
  upstream?: string;
  now: string;
  trustedBindingDigest: string;
}

/** An operator's own file, which may lie anywhere. */
const readOperatorFile = (path: string): unknown => parseBytes(readBounded(path, path, LIMITS.documentBytes), path);

/** The operator seals the inputs, so the report shows only what follows from them. It is neither stored nor signed. */
export async function evaluateOffline(options: OfflineOptions, { session }: Call): Promise<GateReport> {
  const workspace = await openGoverned(session);
  const loaded = await catalogOf(workspace);
  const binding = parseGateBinding(readOperatorFile(options.binding), options.binding);
  const bundled = binding.spec.metricProviders.find(({ codeDigest }) => codeDigest);
  if (bundled)
    refuse('metrics-invalid', `Only the output of ${bundled.id} itself is accepted. Use evaluate with its records.`);
  const displaced = workspace.floors.floors.find(
    (floor) => floor.entry.use && findPack(loaded.catalog, floor.entry.use).pin.id !== usedPackId(floor),
  );
  if (displaced)
    refuse(
      'pack-ambiguous',
      `A pack in the workspace has the short name of the floor ${displaced.pack.pin.id}. Rename it.`,
    );
  return explainingPacks(loaded, () =>
    evaluateGates({
      binding,
      registry: new GateRegistry([...loaded.catalog.packs.values()], descriptorsOf(workspace.providers)),
      trustedBindingDigest: options.trustedBindingDigest,
      holdout: readOperatorFile(options.holdout),
      metrics: readOperatorFile(options.metrics),
      upstream: options.upstream === undefined ? null : readOperatorFile(options.upstream),
      now: options.now,
      floors: workspace.policy.gates ?? {},
      attestation: 'offline-cli',
    }),
  );
}
