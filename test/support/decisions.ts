import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';

const sorted = (_key, value) =>
  value && typeof value === 'object' && !Array.isArray(value)
    ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
    : value;

/** The canonical digest of a document without numeric keys, worked out apart from the code under test. */
export const digest = (value) => `sha256:${createHash('sha256').update(JSON.stringify(value, sorted)).digest('hex')}`;
export const resealed = ({ digest: _, ...body }) => ({ ...body, digest: digest(body) });
export const readJson = (path) => JSON.parse(readFileSync(path, 'utf8'));

const pin = (document) => ({ id: document.metadata.id, version: document.metadata.version, digest: digest(document) });

/** The support-routing documents after `edit`, pinned to each other again. */
export function routing(edit = (_parts) => {}) {
  const [ruleset, binding, result, input] = ['ruleset', 'binding', 'result', 'input'].map((name) =>
    readJson(`fixtures/support-routing/${name}.json`),
  );
  const observed = result.spec.evaluations.topic.spec;
  edit({ ruleset, binding, input, observed, result: result.spec, route: binding.spec.evaluations.topic });
  binding.spec.ruleset = pin(ruleset);
  for (const spec of [result.spec, observed]) Object.assign(spec, { ruleset: pin(ruleset), binding: pin(binding) });
  return { ruleset, binding, result, input };
}
