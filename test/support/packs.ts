import { createHash } from 'node:crypto';

/** JSON with sorted keys, which is RFC 8785 for the plain values that these tests use. */
export const sortedJson = (value) =>
  JSON.stringify(value, (_, member) =>
    member && typeof member === 'object' && !Array.isArray(member)
      ? Object.fromEntries(Object.entries(member).sort(([a], [b]) => (a < b ? -1 : 1)))
      : member,
  );
export const sha256 = (content) => createHash('sha256').update(content).digest('hex');
export const digest = (value) => `sha256:${sha256(sortedJson(value))}`;
export const pinOf = (pack) => ({ id: pack.metadata.id, version: pack.metadata.version, digest: digest(pack) });

export const noFailures = {
  id: 'no-failures',
  kind: 'count-max',
  metric: { provider: 'tests/v1', name: 'tests-failed' },
  threshold: { op: 'lte', value: 0 },
  scope: { mode: 'all' },
  direction: 'lower-is-stricter',
  onFail: 'ROLLBACK',
};

const KINDS = { contrast: 'paired', measurement: 'scalar', delta: 'differences', attestations: 'evidence' };

/** A pack that declares the metrics which its gates read. */
export function packOf(id, gates: unknown[] = [noFailures], spec = {}) {
  const metrics = gates
    .flatMap((gate) => Object(gate).metric ?? [])
    .map(({ provider, name }) => [name, { provider, kind: KINDS[name] ?? 'proportion' }]);
  return JSON.parse(
    JSON.stringify({
      apiVersion: 'gates.aiwg.io/v1alpha1',
      kind: 'GatePack',
      metadata: { id, version: '1.0.0', description: 'A pack for a test.' },
      spec: { metrics: Object.fromEntries(metrics), gates, ...spec },
    }),
  );
}

export const childOf = (parent, gates, spec = {}, id = 'project:child') =>
  packOf(id, gates, { extends: pinOf(parent), ...spec });
