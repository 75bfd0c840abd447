import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import * as z from 'zod';
import { digestSchema } from '../core/schema.js';
import { digestOf, hexOf } from '../integrity/digest.js';
import { formatOf } from '../integrity/signed-record.js';
import { type GateBinding, gateBindingSchema } from '../packs/binding.js';
import { keyOf } from '../store/store.js';
import type { Session } from './session.js';
import type { Workspace } from './workspace.js';

type Ledgers = Pick<Workspace, 'store' | 'session'>;

const FREEZES = 'freezes';
export const accessSchema = z.object({ format: z.literal(formatOf('access')), at: z.string(), freezesBefore: z.int() });
export const storedBindingSchema = z.object({ format: z.literal(formatOf('binding')), binding: gateBindingSchema });
export const freezeSchema = z.object({
  format: z.literal(formatOf('freeze')),
  at: z.string(),
  holdout: z.array(z.object({ path: z.string(), digest: digestSchema })),
});

export type Access = z.infer<typeof accessSchema>;
export type Freeze = z.infer<typeof freezeSchema> & { ordinal: number };

export const firstAccess = ({ store }: Ledgers, digest: string): Promise<Access | undefined> =>
  store.get('access', hexOf(digest), accessSchema);

/** Notes that content was read, with the number of bindings frozen until then. Only the first note stands. */
export async function logAccess(ledgers: Ledgers, digest: string): Promise<Access> {
  const { store, session } = ledgers;
  return (
    (await firstAccess(ledgers, digest)) ??
    store.put('access', hexOf(digest), accessSchema, {
      format: formatOf('access'),
      at: session.now().toISOString(),
      freezesBefore: await store.count(FREEZES),
    })
  );
}

export async function storeBinding({ store }: Ledgers, binding: GateBinding): Promise<string> {
  const digest = digestOf(binding);
  await store.put('binding', hexOf(digest), storedBindingSchema, { format: formatOf('binding'), binding });
  return digest;
}

export async function freezeOf({ store }: Ledgers, digest: string): Promise<Freeze | undefined> {
  const freeze = await store.get('freeze', hexOf(digest), freezeSchema);
  const ordinal = freeze && (await store.ordinalOf(FREEZES, digest));
  return freeze && ordinal ? { ...freeze, ordinal } : undefined;
}

export async function freezeBinding(
  ledgers: Ledgers,
  binding: GateBinding,
  holdout: Freeze['holdout'],
): Promise<Freeze & { digest: string }> {
  const { store, session } = ledgers;
  const digest = await storeBinding(ledgers, binding);
  const freeze = await store.put('freeze', hexOf(digest), freezeSchema, {
    format: formatOf('freeze'),
    at: session.now().toISOString(),
    holdout,
  });
  return { ...freeze, digest, ordinal: await store.reserve(FREEZES, digest) };
}

export const markSchema = z.object({ format: z.literal(formatOf('mark')), value: z.string() });
export const mark = (value: string) => ({ format: formatOf('mark'), value });

/** Attempts are counted for one change: what the operator names so, or else all work on one base. */
export function changeScope({ session, base, trusted }: Workspace): string {
  const { changeId } = session.settings;
  return changeId === undefined ? `base ${base ?? trusted ?? 'none'}` : `change ${changeId}`;
}

/** Counts tries at the statistical gates of one change. */
export class Attempts {
  readonly #scope: string;
  #run: string | undefined;

  constructor(readonly workspace: Workspace) {
    this.#scope = changeScope(workspace);
  }

  /** Call before commands run, so that a run that is dropped on seeing its output still counts. */
  async beginRun(keys: readonly string[]): Promise<void> {
    if (keys.length === 0) return;
    this.#run = `run ${randomUUID()}`;
    for (const key of keys) await this.workspace.store.reserve(`runs ${this.#scope} ${key}`, this.#run);
  }

  /**
   * The holder of the latest attempt, if this evidence has every unit of the last look at it, and more. Going back to an
   * earlier look, or on from one after a run was abandoned, is a choice among results, and so a new attempt.
   */
  async #grownFrom(counter: string, evidence: string, units: readonly string[]): Promise<string | undefined> {
    const { store } = this.workspace;
    const keyFor = (one: string) => keyOf(`${counter} ${one}`);
    await store.put('look', keyFor(evidence), markSchema, mark(units.join(' ')));
    const ordinal = await store.reserve(`looks ${counter}`, evidence);
    const last = (await store.holders(`looks ${counter}`, ordinal - 1)).at(-1) ?? '';
    const earlier = (await store.get('look', keyFor(last), markSchema))?.value.split(' ');
    const holder = (await store.get('attempt', keyFor(last), markSchema))?.value;
    const now = new Set(units);
    if (!holder || !earlier || earlier.length >= now.size || !earlier.every((unit) => now.has(unit))) return undefined;
    return (await store.ordinalOf(counter, holder)) === (await store.count(counter)) ? holder : undefined;
  }

  /** Which result this is for one sample of one source. */
  rerunOf(sample: string, evidence: string): Promise<number> {
    return this.workspace.store.reserve(`reruns ${this.#scope} ${sample}`, evidence);
  }

  /** The attempt that this evidence is. Evidence seen before keeps its number. With `units`, so does a sample that only grew. */
  async numberOf(key: string, evidence: string, units?: readonly string[]): Promise<number> {
    const { store } = this.workspace;
    const counter = `attempts ${this.#scope} ${key}`;
    for (const run of await store.holders(`runs ${this.#scope} ${key}`)) {
      if (run !== this.#run && !(await store.get('run-end', keyOf(`${key} ${run}`), markSchema)))
        await store.reserve(counter, run);
    }
    // Another process may have charged this run as abandoned while it ran. Its evidence then takes that number.
    const charged =
      this.#run && !(await store.ordinalOf(counter, evidence)) && (await store.ordinalOf(counter, this.#run))
        ? this.#run
        : evidence;
    const { value: holder } = await store.put(
      'attempt',
      keyOf(`${counter} ${evidence}`),
      markSchema,
      mark((units && (await this.#grownFrom(counter, evidence, units))) ?? charged),
    );
    const ordinal = await store.reserve(counter, holder);
    if (this.#run) await store.put('run-end', keyOf(`${key} ${this.#run}`), markSchema, mark(evidence));
    return ordinal;
  }
}

export const failureSchema = z.object({ format: z.literal(formatOf('failure')), gates: z.array(z.string()) });
const failureSpace = (sourceState: string) => `failure.${hexOf(sourceState)}`;

/** Indexes an evaluation by its source, so that a release cannot leave it out. */
export async function logFailedGates(
  { store }: Ledgers,
  sourceState: string,
  report: string,
  gates: string[],
): Promise<void> {
  if (gates.length > 0)
    await store.put(failureSpace(sourceState), hexOf(report), failureSchema, { format: formatOf('failure'), gates });
}

export async function failuresOn(
  { store }: Ledgers,
  sourceState: string,
): Promise<{ report: string; gates: string[] }[]> {
  const space = failureSpace(sourceState);
  const keys = await store.backend.keys(space);
  return Promise.all(
    keys.map(async (key) => ({
      report: `sha256:${key}`,
      gates: (await store.get(space, key, failureSchema))?.gates ?? [],
    })),
  );
}

/** Notes when an entry that holds no time of its own was stored, for pruning. */
export async function logStoredAt({ store, session }: Ledgers, key: string): Promise<void> {
  await store.put(
    'stored-at',
    `${key}-${session.now().toISOString().slice(0, 10)}`,
    markSchema,
    mark(session.now().toISOString()),
  );
}

export const artifactFolder = ({ localState }: Session, run: string): string => join(localState, 'qualification', run);
