import { refuse } from '../core/errors.js';
import type { QueryIdentity } from './plan.js';
import type { QueryCharge } from './query-charges.js';
import { MAX_ENTRIES_PER_PRINCIPAL } from './query-charges.js';

export interface QueryBudgetOptions {
  windowMs?: number;
  /** The most counters of reports, and of paths, that are kept. */
  maxEntries?: number;
  maxEntriesPerPrincipal?: number;
}

function countersIn(charges: readonly QueryCharge[]): { reports: number; paths: number } {
  return {
    reports: new Set(charges.map(({ subject }) => subject)).size,
    paths: new Set(charges.flatMap(({ subject, paths }) => Object.keys(paths).map((path) => subject + path))).size,
  };
}

/** Query counters in memory. They end with the process, so a host that must enforce limits passes `chargeProbes` instead. */
export class QueryBudget {
  readonly #options: Required<QueryBudgetOptions>;
  /** The charges of the latest window, by identity. */
  #charges = new Map<string, QueryCharge[]>();
  #window = -Infinity;

  constructor({
    windowMs = 3_600_000,
    maxEntries = 512,
    maxEntriesPerPrincipal = MAX_ENTRIES_PER_PRINCIPAL,
  }: QueryBudgetOptions = {}) {
    this.#options = { windowMs, maxEntries, maxEntriesPerPrincipal };
    for (const [name, value] of Object.entries(this.#options))
      if (!(Number.isInteger(value) && value > 0))
        refuse('arguments-invalid', `"${name}" must be a positive integer, got ${value}.`);
  }

  /** Records a charge, or says why not. Only a later window clears counters, so neither a full state nor a clock set back does. */
  charge(
    identity: QueryIdentity,
    now: Date,
    charge: QueryCharge,
    refusal: (earlier: readonly QueryCharge[]) => string | undefined,
  ): string | undefined {
    const { windowMs, maxEntries, maxEntriesPerPrincipal } = this.#options;
    const window = Math.floor(now.getTime() / windowMs);
    if (window > this.#window) {
      this.#charges = new Map();
      this.#window = window;
    }
    const key = JSON.stringify([identity.tenantId, identity.workspaceId, identity.projectId, identity.principalId]);
    const earlier = this.#charges.get(key) ?? [];
    const refused = refusal(earlier);
    if (refused) return refused;
    const mine = countersIn([...earlier, charge]);
    if (mine.reports + mine.paths > maxEntriesPerPrincipal) return 'probe principal quota exhausted';
    const others = [...this.#charges].filter(([other]) => other !== key).map(([, charges]) => countersIn(charges));
    const total = (kind: keyof typeof mine) => others.reduce((sum, counters) => sum + counters[kind], mine[kind]);
    if (total('reports') > maxEntries || total('paths') > maxEntries) return 'probe state capacity exhausted';
    this.#charges.set(key, [...earlier, charge]);
    return undefined;
  }
}
