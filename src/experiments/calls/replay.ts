import * as z from 'zod';
import { specifiersOf } from '../../change/imports.js';
import type { Version } from '../../change/sides.js';
import { groupBy } from '../../core/order.js';
import type { Call, Outcome } from '../../languages/calls/values.js';
import { moduleOf, outcomeSchema } from '../../languages/calls/values.js';
import { languageOf } from '../../languages/languages.js';
import type { Question } from '../experiment.js';
import { entriesIn } from '../noted.js';
import { keepingOnly } from '../selection.js';
import type { Edit, Lab, TrialResult, TrialSpec } from '../trial.js';
import { notationOf, STEADY, watchedFiles, watching } from './capture.js';

// Calls are made again from files that take the place of test files, so the project's own runner loads the code.

export interface Planned {
  call: Call;
  host: string;
}

const MOST_HOSTS = 4;

/** Each module is called from one file, since every file costs a start of its runner. */
function byHost(planned: readonly Planned[]): Map<string, Planned[]> {
  const ofModules = new Map(planned.toReversed().map(({ call, host }) => [moduleOf(call), host]));
  const hosts = [...new Set(ofModules.values())].slice(-MOST_HOSTS);
  return groupBy(planned, ({ call }) => {
    const host = ofModules.get(moduleOf(call)) ?? '';
    return hosts.includes(host) ? host : (hosts.find((other) => notationOf(other) === notationOf(host)) ?? host);
  });
}

async function sourceEdits(question: Question, version: Version): Promise<Edit[]> {
  const diffs = new Map(question.diffs.source.map((diff) => [diff.path, diff]));
  const edits: Edit[] = [];
  for (const path of watchedFiles(question)) {
    const old = version === 'base' ? diffs.get(path) : undefined;
    edits.push(...(await watching(old?.origin ?? path, old?.before ?? question.files.read(path))));
  }
  return edits;
}

const notedSchema = z.object({ at: z.number(), outcome: outcomeSchema });
const outcomesIn = (run: TrialResult) =>
  new Map(entriesIn(run, 'outcome', notedSchema).map(({ at, outcome }) => [at, outcome]));

export class Replays {
  /** False once it is known that the command names its files, and fails without them. */
  #isNarrowed = true;
  readonly #source: Partial<Record<Version, Edit[]>> = {};

  constructor(
    private readonly question: Question,
    private readonly lab: Lab,
    private readonly timeoutMs: number,
  ) {}

  /** How each call ends in the old and in the new code. One that is made `repeats` times must end alike each time. */
  async of(planned: readonly Planned[], repeats: number): Promise<Map<Planned, Record<Version, Outcome | undefined>>> {
    const { question, timeoutMs } = this;
    const groups = byHost(planned);
    const ordered: Planned[] = [];
    const files: Edit[] = [];
    for (const [path, some] of groups) {
      const text = question.files.read(path);
      const plan = { first: ordered.length, calls: some.map(({ call }) => call), repeats };
      const replay = languageOf(path)?.calls?.replay({ path, text, imports: await specifiersOf(path, text) }, plan);
      if (replay) files.push({ kind: 'write', path, text: replay });
      ordered.push(...some);
    }
    const removals = this.#isNarrowed ? keepingOnly([...groups.keys()], question) : [];
    const specs: TrialSpec[] = [];
    for (const source of ['base', 'change'] as const) {
      this.#source[source] ??= await sourceEdits(question, source);
      const edits = [...this.#source[source], ...removals, ...files];
      const name = `${source === 'base' ? 'old' : 'new'} calls${repeats > 1 ? ' again' : ''}`;
      specs.push({ name, source, tests: 'change', edits, env: STEADY, risky: true, timeoutMs });
    }
    const [old, now] = (await this.lab.run(specs)).map(outcomesIn);
    if (now?.size === 0 && removals.length > 0) {
      this.#isNarrowed = false;
      return this.of(planned, repeats);
    }
    return new Map(ordered.map((one, at) => [one, { base: old?.get(at), change: now?.get(at) }]));
  }
}
