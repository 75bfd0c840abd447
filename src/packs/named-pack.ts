import * as z from 'zod';
import { refuse } from '../core/errors.js';
import type { Catalog, ComposedPack } from './compose.js';
import { composeGatePack } from './compose.js';
import { metricOf } from './pack.js';
import { parseGatePack } from './registry.js';

export const floorNameSchema = z
  .string()
  .max(40)
  .regex(/^[A-Za-z0-9][\w-]*$/, 'expected letters, digits, _ and -');

/** Whether a pack is one that a floor of this name makes. */
export const isPackOfFloor = (id: string, name: string): boolean =>
  /^project:floor(?:-[^/]+)?\/(.*)$/.exec(id)?.[1] === name.toLowerCase();

interface Naming {
  name: string;
  hasColumns: boolean;
  /** An earlier floor has this name, as when one value has both a budget and a comparison with its baseline. */
  isShared: boolean;
}

/**
 * A copy of a pack under a floor's name, so that one pack serves twice. Its gates carry the name, and so do the metrics
 * that the name or the floor's own columns choose.
 */
export function namedPack(
  original: ComposedPack,
  { name, hasColumns, isShared }: Naming,
  catalog: Catalog,
): ComposedPack {
  const {
    metadata,
    spec: { extends: _, ...spec },
  } = original.pack;
  const renamed = (metric: string, provider: string) => {
    const { takesNames, pooledOnly } = catalog.providers.get(provider) ?? {};
    return takesNames || (hasColumns && !pooledOnly) ? `${metric}@${name}` : metric;
  };
  const prefix = name.toLowerCase().replaceAll('_', '-');
  const gates = spec.gates.map((gate) => {
    const metric = metricOf(gate);
    if (gate.kind === 'predicate' && hasColumns)
      refuse('floors-invalid', `Floor ${name}: a pack with a predicate gate cannot have columns of its own.`);
    return {
      ...gate,
      id: `${prefix}-${gate.id}`,
      ...(metric && { metric: { ...metric, name: renamed(metric.name, metric.provider) } }),
    };
  });
  const metrics = Object.fromEntries(
    Object.entries(spec.metrics).map(([metric, declared]) => [renamed(metric, declared.provider), declared]),
  );
  const bundle = isShared ? `floor-${metadata.id.split(/[:/]/).at(-1)}` : 'floor';
  const id = `project:${bundle}/${name.toLowerCase()}`;
  const copy = parseGatePack({
    ...original.pack,
    metadata: { ...metadata, id, description: `The floor "${name}": ${metadata.id}.` },
    spec: { ...spec, metrics, gates },
  });
  const composed = composeGatePack(copy, catalog);
  return { ...composed, lineage: [copy, ...original.lineage], requiredSlices: original.requiredSlices };
}
