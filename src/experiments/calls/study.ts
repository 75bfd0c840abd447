import { distinctBy, groupBy, inTurns } from '../../core/order.js';
import type { Call } from '../../languages/calls/values.js';
import { originOf } from '../../languages/calls/values.js';
import { python } from '../../languages/python.js';
import type { Question } from '../experiment.js';
import { testFilesOf } from '../selection.js';
import type { Lab, TrialResult } from '../trial.js';
import { patienceFor, runOne } from '../trial.js';
import type { Direct, Seed } from './capture.js';
import { captureSpec, directCallsIn, notationOf, provingFiles } from './capture.js';
import { neighboursOf } from './neighbours.js';
import type { Known } from './outcomes.js';
import { isSame } from './outcomes.js';
import type { Planned } from './replay.js';
import { Replays } from './replay.js';
import { stockOf } from './stock.js';

/** One call, made of the old code and of the new. */
export interface Compared extends Planned {
  /** The test's call that it is, or is one step from. */
  seed: Seed;
  old: Known;
  now: Known;
  differs: boolean;
}

/** What the tests' calls, and calls near them, show of a change. */
export interface Study {
  capture: TrialResult;
  direct: Direct[];
  /** Those from the files of proving tests, less those that the old code is known to answer alike. */
  proving: Direct[];
  compared: Compared[];
  /** By seed, why it was not compared. */
  dropped: Map<Direct, 'new' | 'unreplayed' | 'unlike'>;
  replays: Replays;
}

const MOST_SEEDS = 1_000;
/** How many of them get neighbours. */
const MOST_VARIED = 150;
const MOST_CALLS = 6_000;
const REPLAY_MS = 30_000;

const keyOf = (call: Call | undefined) => JSON.stringify(call);
export const functionOf = (call: Call): string => `${originOf(call).fn} ${call.fn}`;

/** Each function takes its turn. Of its calls, those that new lines of tests spell out come first, and the rest are spread. */
function inOrder(seeds: readonly Seed[], { diffs }: Question): Seed[] {
  const added = diffs.tests.flatMap(({ added }) => added.map(({ text }) => text)).join('\n');
  const isFresh = ({ call }: Seed) =>
    call.args.some((one) => /^(string|number)$/.test(typeof one) && `${one}`.length > 2 && added.includes(`${one}`));
  const spread = (list: Seed[]) =>
    inTurns([...groupBy(list.entries(), ([at]) => Math.floor((at * 8) / list.length)).values()]).map(
      ([, seed]) => seed,
    );
  return inTurns(
    [...groupBy(seeds, ({ call }) => functionOf(call)).values()].map((all) => [
      ...all.filter(isFresh),
      ...spread(all.filter((seed) => !isFresh(seed))),
    ]),
  ).slice(0, MOST_SEEDS);
}

async function planFor(seeds: readonly Seed[], question: Question): Promise<(Planned & { seed: Seed })[]> {
  const { code, diffs } = question;
  const tests = testFilesOf(question);
  const stock = await stockOf(diffs.source.filter(({ path }) => code.altered.some((unit) => unit.path === path)));
  const byFunction = groupBy(seeds, ({ call }) => functionOf(call));
  const placed = seeds.flatMap((seed) => {
    const notation = notationOf(code.altered[seed.units[0] ?? 0]?.path ?? '');
    const host = seed.host ?? tests.find((path) => notationOf(path) === notation);
    return host ? { seed, host, call: seed.call } : [];
  });
  const varied = placed.slice(0, MOST_VARIED).map(({ seed, host }, turn, { length }) => {
    const others = (byFunction.get(functionOf(seed.call)) ?? []).filter((one) => one !== seed).map(({ call }) => call);
    return neighboursOf(seed.call, { ...stock, others, turn, takesIterators: python.files.test(host) })
      .slice(0, (2 * MOST_CALLS) / length)
      .map((call) => ({ seed, host, call }));
  });
  return distinctBy([...placed, ...inTurns(varied)], ({ call }) => keyOf(call)).slice(0, MOST_CALLS);
}

async function study(question: Question, lab: Lab): Promise<Study> {
  const timeoutMs = patienceFor(question.own) + REPLAY_MS;
  const capture = await runOne(lab, { ...(await captureSpec(question)), timeoutMs });
  const direct = directCallsIn(capture, question);
  const replays = new Replays(question, lab, timeoutMs);
  const dropped: Study['dropped'] = new Map();
  const seeds = direct.filter((one): one is Seed => one.call !== undefined);
  const isOld = ({ units }: Seed) => units.some((at) => question.code.altered[at]?.isNew === false);
  for (const seed of seeds) if (!isOld(seed)) dropped.set(seed, 'new');
  const planned = await planFor(
    inOrder(
      distinctBy(seeds.filter(isOld), ({ call }) => keyOf(call)),
      question,
    ),
    question,
  );
  const outcomes = planned.length > 0 ? await replays.of(planned, 1) : undefined;
  const all = planned.flatMap((one): Compared[] => {
    const { base: old, change: now } = outcomes?.get(one) ?? {};
    const { seed, call } = one;
    if (!old || !now || 'unknown' in old || 'unknown' in now) {
      if (call === seed.call)
        dropped.set(seed, old && 'unknown' in old && old.unknown === 'absent' ? 'new' : 'unreplayed');
      return [];
    }
    const { seen } = seed;
    if (call === seed.call && seen && !('unknown' in seen) && !now.readClock && !now.drew && !isSame(seen, now))
      dropped.set(seed, 'unlike');
    return [{ ...one, old, now, differs: !isSame(old, now) }];
  });
  const compared = all.filter(({ seed }) => !dropped.has(seed));
  const files = provingFiles(question);
  const same = new Set(
    compared.filter(({ call, seed, differs }) => call === seed.call && !differs).map(({ call }) => keyOf(call)),
  );
  const proving = direct.filter(
    ({ host, call }) => (host ? files.includes(host) : files.length > 0) && !same.has(keyOf(call)),
  );
  return { capture, direct, proving, compared, dropped, replays };
}

const studies = new WeakMap<Lab, Promise<Study>>();

/** Two experiments read the same study, which is made once for each lab. */
export function studyOf(question: Question, lab: Lab): Promise<Study> {
  const made = studies.get(lab) ?? study(question, lab);
  studies.set(lab, made);
  return made;
}
