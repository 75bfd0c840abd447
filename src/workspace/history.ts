import { hostname } from 'node:os';
import { join } from 'node:path';
import * as z from 'zod';
import { sortBy } from '../core/order.js';
import { digestSchema, outcomeSchema } from '../core/schema.js';
import { statOf } from '../host/files.js';
import { findPaths } from '../host/find-files.js';
import { digestOf } from '../integrity/digest.js';
import { formatOf } from '../integrity/signed-record.js';
import { evidenceRules } from '../policy/policy.js';
import { keyOf } from '../store/store.js';
import type { Approvals } from '../verdict/approvals.js';
import type { GuardedChanges } from '../verdict/rules/guarded-paths.js';
import { intentOfCommits } from './intents.js';
import { surroundingsOf } from './running/surroundings.js';
import type { SourceState } from './scan/source-state.js';
import type { Workspace } from './workspace.js';

// An index of evaluations. A key has all that is searched by: the source, the time, the branch and the checkout.

export const historySchema = z.object({
  format: z.literal(formatOf('history')),
  report: digestSchema,
  at: z.string(),
  decision: outcomeSchema,
  needsHuman: z.boolean(),
  intent: z.string().optional(),
  commit: z.string().optional(),
  reason: z.string(),
  next: z.array(z.string()),
  /** See `verdictState`. */
  state: digestSchema,
});

export type HistoryEntry = z.infer<typeof historySchema>;

const HISTORY = 'history';
const short = (text: string) => keyOf(text).slice(0, 16);
const branchKey = ({ branch }: Workspace) => short(branch ?? '');
export const checkoutKey = ({ root }: Workspace) => short(`${hostname()} ${root}`);
const partsOf = (key: string) => {
  const [, time = '', branch, checkout] = key.split('-');
  return { time, branch, checkout };
};

/** All that a verdict depends on. While it is the same, evaluating again would only repeat the run. */
export async function verdictState(
  workspace: Workspace,
  source: SourceState,
  seen: { guarded: GuardedChanges; approvals: Approvals; intent: string | undefined },
): Promise<string> {
  const { trusted, base, digest, policy } = workspace;
  const files = [...evidenceRules(policy).values()].flatMap(({ files = [], run }) => (run ? [] : files));
  const stamps = files.map((pattern) =>
    findPaths(workspace, [pattern]).map((path) => `${path} ${statOf(join(workspace.root, path))?.mtimeMs}`),
  );
  // A commit made since can only ask more of what was judged as a refactor.
  const claimed = seen.intent && seen.intent !== 'refactor' ? undefined : await intentOfCommits(workspace);
  return digestOf([
    [trusted, base, digest, source.digest, claimed === 'refactor' ? undefined : claimed].join(),
    await surroundingsOf(workspace, source),
    seen.guarded,
    seen.approvals.all(),
    stamps,
  ]);
}

export async function logVerdict(
  workspace: Workspace,
  source: SourceState,
  entry: Omit<HistoryEntry, 'format'>,
): Promise<void> {
  const key = [
    short(source.digest),
    Date.parse(entry.at),
    branchKey(workspace),
    checkoutKey(workspace),
    short(entry.report),
  ].join('-');
  await workspace.store.put(HISTORY, key, historySchema, { format: formatOf('history'), ...entry });
}

async function* newestFirst(
  { store }: Workspace,
  prefix: string,
  keep: (parts: ReturnType<typeof partsOf>) => boolean,
): AsyncGenerator<HistoryEntry> {
  const keys = (await store.backend.keys(HISTORY, { prefix })).filter((key) => keep(partsOf(key)));
  for (const key of sortBy(keys, (one) => partsOf(one).time).reverse()) {
    const entry = await store.get(HISTORY, key, historySchema);
    if (entry) yield entry;
  }
}

export const verdictsOnSource = (
  workspace: Workspace,
  source: Pick<SourceState, 'digest'>,
): AsyncGenerator<HistoryEntry> => newestFirst(workspace, short(source.digest), () => true);

export const allVerdicts = (workspace: Workspace): AsyncGenerator<HistoryEntry> =>
  newestFirst(workspace, '', () => true);

export const verdictsOnBranch = (workspace: Workspace): AsyncGenerator<HistoryEntry> =>
  newestFirst(workspace, '', ({ branch }) => branch === branchKey(workspace));

export const verdictsInCheckout = (workspace: Workspace): AsyncGenerator<HistoryEntry> =>
  newestFirst(workspace, '', ({ checkout }) => checkout === checkoutKey(workspace));

/** The keys of the entries from before a time. */
export async function historyBefore({ store }: Workspace, time: number): Promise<string[]> {
  return (await store.backend.keys(HISTORY)).filter((key) => Number(partsOf(key).time) <= time);
}
