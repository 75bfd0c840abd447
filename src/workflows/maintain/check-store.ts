import type { z } from 'zod';
import { asRefusal } from '../../core/errors.js';
import { dig, own } from '../../core/json.js';
import { groupBy } from '../../core/order.js';
import { digestOf, hexOf } from '../../integrity/digest.js';
import { formatOf, RECORD_KINDS } from '../../integrity/signed-record.js';
import { ASIDE } from '../../store/backend.js';
import type { Slot } from '../../store/store.js';
import { holderKey, keyOf, LOST, type Store, slotSchema, slotSpace } from '../../store/store.js';
import { ANY_GATE } from '../../verdict/rules/release.js';
import type { Call } from '../../workspace/call.js';
import { historySchema } from '../../workspace/history.js';
import { accessSchema, failureSchema, freezeSchema, markSchema, storedBindingSchema } from '../../workspace/ledgers.js';
import { storedRecord } from '../../workspace/records.js';
import { ITEM_LISTS } from '../../workspace/stored/attempted-items.js';
import { detailsSchema } from '../../workspace/stored/details.js';
import { LIST_OF_REPORT, TEST_LISTS } from '../../workspace/stored/test-names.js';
import { itemNamesSchema } from '../../workspace/stored/upgrade.js';
import { openWorkspace } from '../../workspace/workspace.js';

interface Damage {
  entry: string;
  problem: 'damaged' | 'missing';
  repair(): Promise<unknown>;
}

const LEDGER_SCHEMAS: Record<string, z.ZodType> = {
  access: accessSchema,
  attempt: markSchema,
  binding: storedBindingSchema,
  details: detailsSchema,
  failure: failureSchema,
  freeze: freezeSchema,
  history: historySchema,
  holders: slotSchema,
  intent: markSchema,
  'item-names': itemNamesSchema,
  [ITEM_LISTS]: markSchema,
  look: markSchema,
  nudge: markSchema,
  'run-end': markSchema,
  slots: slotSchema,
  'stored-at': markSchema,
  [TEST_LISTS]: markSchema,
  [LIST_OF_REPORT]: markSchema,
};

/** What takes a damaged entry's place, where its absence would let more through than it did. */
const CAUTIOUS_ENTRIES: Record<string, unknown> = {
  access: { format: formatOf('access'), at: new Date(0).toISOString(), freezesBefore: 0 },
  failure: { format: formatOf('failure'), gates: [ANY_GATE] },
};

const kindOf = (space: string) => space.split('.')[0] ?? '';

/** An entry of a kind that this release does not know is left alone. */
async function isWhole(store: Store, space: string, key: string): Promise<boolean> {
  const record = RECORD_KINDS.find((kind) => kind === space);
  const schema = own(LEDGER_SCHEMAS, kindOf(space));
  try {
    if (record) await storedRecord({ store }, `sha256:${key}`, [record]);
    if (space === 'snapshot') return keyOf((await store.backend.get(space, key)) ?? '') === key;
    const value = schema && (await store.get(space, key, schema));
    if (space === 'binding') return hexOf(digestOf(dig(value, 'binding'))) === key;
    const slot = slotSchema.safeParse(value).data;
    if (!slot) return true;
    return space === 'holders'
      ? holderKey(slot) === key
      : slotSpace(slot.counter) === space && String(slot.ordinal) === key;
  } catch (error) {
    if (asRefusal(error).code === 'store-corrupt') return false;
    throw error;
  }
}

/** Each number that was given out needs its slot. What the index of holders knows of a lost one is put back. */
function slotDamage(
  store: Store,
  space: string,
  keys: readonly string[],
  whole: readonly Slot[],
  indexed: readonly Slot[],
): Damage[] {
  const known = [...indexed, ...whole];
  const last = [...keys.map(Number).filter(Number.isInteger), ...known.map(({ ordinal }) => ordinal)].reduce(
    (a, b) => Math.max(a, b),
    0,
  );
  const present = new Set(whole.map(({ ordinal }) => ordinal));
  const damage: Damage[] = [];
  for (let ordinal = 1; ordinal <= last; ordinal++) {
    if (present.has(ordinal)) continue;
    const key = String(ordinal);
    const exists = keys.includes(key);
    const counter = known[0]?.counter;
    // With no trace of the counter's name, an empty tally is all that can keep the number taken.
    const restore = () =>
      counter === undefined
        ? store.backend.put('tally', `${space.slice('slots.'.length)}-${key}`, '')
        : store.put(
            space,
            key,
            slotSchema,
            known.find((slot) => slot.ordinal === ordinal) ?? { counter, holder: LOST + key, ordinal },
          );
    damage.push({
      entry: store.backend.nameOf(space, key),
      problem: exists ? 'damaged' : 'missing',
      async repair() {
        if (exists) await store.backend.setAside(space, key);
        await restore();
      },
    });
  }
  return damage;
}

export async function findDamage(store: Store): Promise<Damage[]> {
  const { backend } = store;
  const damage: Damage[] = [];
  const slots = new Map<string, Slot[]>();
  const spaces = (await backend.spaces()).filter((space) => !space.startsWith(ASIDE));
  for (const space of spaces) {
    const whole: Slot[] = [];
    slots.set(space, whole);
    for (const key of await backend.keys(space)) {
      if (await isWhole(store, space, key)) {
        const slot = LEDGER_SCHEMAS[kindOf(space)] === slotSchema ? await store.get(space, key, slotSchema) : undefined;
        if (slot) whole.push(slot);
      } else if (kindOf(space) !== 'slots') {
        const repair = async () => {
          await backend.setAside(space, key);
          const cautious = own(CAUTIOUS_ENTRIES, kindOf(space));
          if (cautious) await backend.put(space, key, JSON.stringify(cautious));
        };
        damage.push({ entry: backend.nameOf(space, key), problem: 'damaged', repair });
      }
    }
  }
  const indexed = groupBy(slots.get('holders') ?? [], ({ counter }) => slotSpace(counter));
  for (const space of new Set([...spaces.filter((one) => kindOf(one) === 'slots'), ...indexed.keys()]))
    damage.push(
      ...slotDamage(store, space, await backend.keys(space), slots.get(space) ?? [], indexed.get(space) ?? []),
    );
  return damage;
}

/** Holders whose index was set aside keep their numbers. */
async function reindex(store: Store): Promise<void> {
  for (const space of (await store.backend.spaces()).filter((one) => kindOf(one) === 'slots')) {
    for (const key of await store.backend.keys(space)) {
      const slot = await store.get(space, key, slotSchema);
      if (slot) await store.put('holders', holderKey(slot), slotSchema, slot);
    }
  }
}

/** Reads every entry of this workspace's store. A repair sets damage aside, deletes nothing and lowers no count. */
export async function checkStore(repair: boolean, { session }: Call) {
  const { store, id } = await openWorkspace(session);
  const damage = await findDamage(store);
  if (repair && damage.length > 0) {
    for (const one of damage) await one.repair();
    await reindex(store);
  }
  const next = repair
    ? `Damaged entries were moved to spaces that start with "${ASIDE}".`
    : 'Run `gatewright store check --repair`.';
  return {
    ok: repair || damage.length === 0,
    workspaceId: id,
    [repair ? 'repaired' : 'problems']: damage.map(({ entry, problem }) => ({ entry, problem })),
    next: damage.length > 0 ? [next] : [],
  };
}
