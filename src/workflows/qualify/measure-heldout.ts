import { refuse } from '../../core/errors.js';
import type { JsonObject } from '../../core/json.js';
import { parseAs } from '../../core/schema.js';
import { Collection } from '../../evidence/collection.js';
import { driftOf } from '../../evidence/providers/heldout.js';
import { fromCaller } from '../../host/find-files.js';
import { streamOf, workspaceFile } from '../../host/paths.js';
import {
  benchmarkPlanSchema,
  evaluateBinaryHeldout,
  evaluatePreregisteredBinaryBenchmark,
  freezeBinaryBenchmarkPlan,
  freezeQualificationSplit,
} from '../../qualification/benchmark.js';
import {
  evaluateOrdinalHeldout,
  evaluateRankingHeldout,
  measureLabelStability,
  measurePairedMovement,
} from '../../stats/heldout.js';
import type { Call } from '../../workspace/call.js';
import { logAccess } from '../../workspace/ledgers.js';
import { readDocument } from '../../workspace/records.js';
import { openWorkspace, type Workspace } from '../../workspace/workspace.js';

/** The rows of a JSON, JSONL or CSV file, whatever their fields. */
export async function readSamples(workspace: Workspace, path: string): Promise<JsonObject[]> {
  const file = workspaceFile(workspace.root, path);
  const collection = new Collection({ columns: {}, bundleProviders: ['samples'] });
  await logAccess(
    workspace,
    (
      await collection.read({
        path: file.path,
        role: 'candidate',
        origin: 'workspace',
        bytes: streamOf(file),
        intendedFor: 'samples',
      })
    ).digest,
  );
  return collection.rows.get('samples') ?? [];
}

/** One file serves a benchmark: every row has a label, and those of the test split have predictions. */
export const predicted = (rows: readonly JsonObject[]): JsonObject[] =>
  rows.filter(({ probability }) => probability !== undefined);

export async function measureHeldout(
  measure: string,
  path: string,
  options: { plan?: string; trustedPlanDigest?: string; maximumChangedRate?: number },
  { session }: Call,
): Promise<object> {
  const workspace = await openWorkspace(session);
  const rows = await readSamples(workspace, fromCaller(workspace, path));
  const needed = <T>(value: T | undefined, flag: string): T =>
    value ?? refuse('arguments-invalid', `heldout ${measure} needs ${flag}.`);
  const plan = async () => (await readDocument(workspace, needed(options.plan, '--plan'), 'plan')).value;
  switch (measure) {
    case 'freeze': {
      const splits = (['tuning', 'calibration', 'test'] as const).map((name) =>
        freezeQualificationSplit(
          name,
          rows.filter(({ split }) => split === name).map(({ id }) => String(id)),
        ),
      );
      return freezeBinaryBenchmarkPlan(splits, rows, await plan());
    }
    case 'binary':
      return evaluateBinaryHeldout(
        parseAs(benchmarkPlanSchema, await plan(), 'heldout-invalid', 'The plan').splits,
        predicted(rows),
      );
    case 'benchmark':
      return evaluatePreregisteredBinaryBenchmark(
        await plan(),
        needed(options.trustedPlanDigest, '--trusted-plan-digest'),
        rows,
        predicted(rows),
      );
    case 'ordinal':
      return evaluateOrdinalHeldout(rows);
    case 'ranking':
      return evaluateRankingHeldout(rows);
    case 'movement':
      return measurePairedMovement(rows);
    case 'stability':
      return measureLabelStability(rows, needed(options.maximumChangedRate, '--maximum-changed-rate'));
    default:
      return driftOf(await plan(), rows);
  }
}
