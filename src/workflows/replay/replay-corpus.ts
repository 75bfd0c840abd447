import { refuse } from '../../core/errors.js';
import { type JsonObject, mapValues } from '../../core/json.js';
import { distinctBy, groupBy } from '../../core/order.js';
import { pageOf } from '../../core/page.js';
import { label } from '../../core/text.js';
import { PROVIDERS } from '../../evidence/providers/index.js';
import { isHeavy } from '../../host/heavy-tasks.js';
import { compute } from '../../host/thread.js';
import { bodyOf, type SignedRecord } from '../../integrity/signed-record.js';
import type { Variant } from '../../sensitivity/gate-replay.js';
import { variantsFor } from '../../sensitivity/gate-replay.js';
import { FIXED_WARNINGS, NO_AUTHORITY } from '../../sensitivity/report.js';
import { evaluationSchema } from '../../verdict/evaluation.js';
import type { Call } from '../../workspace/call.js';
import { allVerdicts } from '../../workspace/history.js';
import { readRecord, storedRecord } from '../../workspace/records.js';
import type { Workspace } from '../../workspace/workspace.js';
import { storeReplay } from './store-replay.js';

const WHOLE_STORE = 'all';
const MOST_REPORTS = 1_000;

async function corpusOf(workspace: Workspace, names: readonly string[]) {
  const named = names.filter((name) => name !== WHOLE_STORE);
  if (named.length > MOST_REPORTS) refuse('too-large', `A corpus has at most ${MOST_REPORTS} reports.`);
  const records: SignedRecord[] = [];
  for (const name of named) records.push(await readRecord(workspace, name, 'corpus'));
  for await (const { report } of names.includes(WHOLE_STORE) ? allVerdicts(workspace) : []) {
    if (records.length === MOST_REPORTS) {
      workspace.warnings.push(`Only the newest ${MOST_REPORTS} verdicts were replayed.`);
      break;
    }
    const record = await storedRecord(workspace, report, ['evaluation']);
    if (record) records.push(record);
  }
  if (records.length === 0) refuse('record-not-found', 'There is no verdict to replay.');
  return distinctBy(records, ({ digest }) => digest).map((record) => ({
    digest: record.digest,
    evaluation: bodyOf(record, 'evaluation', evaluationSchema),
  }));
}

const asksSomething = ({ parameters = {}, withoutSlices = [] }: Variant) =>
  Object.keys(parameters).length + withoutSlices.length > 0;

/** Says which of many verdicts each variant would have changed. A variant applies where a report has its parameters or slices. */
export async function replayCorpus(
  workspace: Workspace,
  names: readonly string[],
  variants: readonly Variant[],
  call: Call,
) {
  if (variants.length === 0) refuse('arguments-invalid', '"corpus" needs "variants" to try on it.');
  const corpus = await corpusOf(workspace, names);
  const shares = variantsFor(
    corpus.map(({ evaluation }) => evaluation),
    variants,
    PROVIDERS,
  );
  const all: JsonObject[] = [];
  for (const [at, { digest, evaluation }] of corpus.entries()) {
    const asked = shares[at]?.filter(asksSomething) ?? [];
    if (asked.length === 0) continue;
    if (call.signal.aborted) refuse('cancelled', 'The call was cancelled.');
    const { decision: was, evaluatedAt, change } = evaluation;
    const replayed = await compute(
      'replayEvaluation',
      { evaluation, variants: asked },
      isHeavy(evaluation),
      call.signal,
    );
    const about = { report: digest, at: evaluatedAt, branch: change?.branch ? label(change.branch) : undefined, was };
    all.push(...replayed.map((row) => ({ ...about, ...row })));
  }
  const byVariant = groupBy(all, ({ variantId }) => variantId);
  const summary = variants.map(({ id }) => {
    const applied = byVariant.get(id) ?? [];
    const moves = groupBy(
      applied.filter(({ changed }) => changed),
      ({ was, decision }) => `${was} to ${decision}`,
    );
    return {
      variantId: id,
      applied: applied.length,
      changed: [...moves.values()].flat().length,
      unreplayable: applied.filter(({ inference }) => inference).length || undefined,
      moves: mapValues(Object.fromEntries(moves), ({ length }) => length),
    };
  });
  const rows = all.filter(({ changed, inference }) => changed || inference);
  const head = { status: 'completed', analysisKind: 'gate-corpus', reports: corpus.length, summary };
  return {
    ...head,
    ...(await storeReplay(workspace, {
      ...head,
      ...NO_AUTHORITY,
      corpus: corpus.map(({ digest }) => digest),
      variants,
      rows,
    })),
    ...pageOf(rows),
    warnings: [...FIXED_WARNINGS, ...workspace.warnings],
  };
}
