import { sortBy, sortedSet } from '../../core/order.js';
import { pageOf } from '../../core/page.js';
import { label } from '../../core/text.js';
import { type Catalog, findPack, namespaceOf, packById } from '../../packs/compose.js';
import { metricOf } from '../../packs/pack.js';
import { searchPacks } from '../../packs/search.js';
import { predecessorsOf, successorOf } from '../../packs/shipped.js';
import type { Call } from '../../workspace/call.js';
import { explainingPacks } from '../../workspace/governance/governance.js';
import { catalogOf, openWorkspace, type Workspace } from '../../workspace/workspace.js';
import { enforcementOf, everyRule } from './enforced-by.js';

interface DiscoverArguments {
  query?: string | undefined;
  id?: string | undefined;
  namespace?: string | undefined;
  rule?: string | undefined;
  offset?: number | undefined;
}

function overview(workspace: Workspace, catalog: Catalog, id: string) {
  const { pack, droppedGates } = packById(catalog, id);
  const superseded = predecessorsOf(id);
  return {
    id,
    description: label(pack.metadata.description, 240),
    floor: workspace.floors.floors.some((floor) => floor.pack.pin.id === id) || undefined,
    supersededBy: successorOf(id),
    supersedes: superseded.length > 0 ? superseded : undefined,
    droppedGates: droppedGates.length > 0 ? droppedGates : undefined,
  };
}

function describePack(workspace: Workspace, catalog: Catalog, name: string) {
  const { pin, pack } = findPack(catalog, name);
  const floor = workspace.floors.floors.find((candidate) => candidate.pack.pin.id === pin.id);
  return {
    ...overview(workspace, catalog, pin.id),
    ...pin,
    extends: pack.spec.extends?.id,
    providers: sortedSet(Object.values(pack.spec.metrics).map(({ provider }) => provider)),
    parameters: Object.entries(pack.spec.parameters ?? {}).map(([name, parameter]) => ({
      name,
      ...parameter,
      floor: floor?.values[name],
    })),
    gates: pack.spec.gates.map((gate) => ({
      id: gate.id,
      kind: gate.kind,
      metric: metricOf(gate)?.name,
      scope: gate.scope.mode,
      threshold: 'threshold' in gate ? gate.threshold : undefined,
      method: 'statistic' in gate ? gate.statistic.method : undefined,
      onFail: gate.onFail,
      onRefuted: 'onRefuted' in gate ? gate.onRefuted : undefined,
      floor: gate.floor,
    })),
  };
}

export async function discoverPacks({ query, id, namespace, rule, offset }: DiscoverArguments, { session }: Call) {
  const workspace = await openWorkspace(session);
  const loaded = await catalogOf(workspace);
  const { catalog, problems } = loaded;
  const warnings = [...(workspace.problem ? [workspace.problem.message] : []), ...workspace.warnings];
  if (id !== undefined) {
    const pack = explainingPacks(loaded, () => describePack(workspace, catalog, id));
    return { packs: [{ ...pack, file: loaded.files.get(pack.id) }], total: 1, warnings };
  }
  if (rule === 'all') {
    const rules = await everyRule(workspace, catalog);
    const { rows, nextOffset } = pageOf(rules, offset);
    const unenforced = rules.filter(({ gates }) => gates.length === 0).length;
    return { rules: rows, total: rules.length, unenforced, nextOffset, packs: [], warnings };
  }
  const enforcement = rule === undefined ? undefined : await enforcementOf(workspace, catalog, rule);
  const eligible = [...catalog.packs.values()].filter(
    ({ metadata }) =>
      (!namespace || namespaceOf(metadata.id) === namespace.replace(/:$/, '')) &&
      (enforcement?.packs.includes(metadata.id) ?? true),
  );
  const ranked = query ? searchPacks(eligible, query) : sortBy(eligible, ({ metadata }) => metadata.id);
  const notes = {
    unresolved: enforcement?.unresolved,
    commands: Object.keys(workspace.policy.commands ?? {}),
    problems,
    warnings,
  };
  // A reply that is too long loses its largest part. That must not be the page, or nextOffset would skip packs.
  const room = Math.min(4_800, Math.max(2_000, 6_000 - Buffer.byteLength(JSON.stringify(notes))));
  const { rows, nextOffset } = pageOf(
    ranked.slice(offset, (offset ?? 0) + 100).map(({ metadata }) => overview(workspace, catalog, metadata.id)),
    0,
    room,
  );
  const end = (offset ?? 0) + (nextOffset ?? rows.length);
  return {
    packs: rows,
    total: ranked.length,
    nextOffset: end < ranked.length ? end : undefined,
    ...notes,
  };
}
