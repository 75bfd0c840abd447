import { posix } from 'node:path';
import { refuse } from '../../core/errors.js';
import { dig, isObject } from '../../core/json.js';
import { groupBy, sortedSet } from '../../core/order.js';
import { quote, quoteSome } from '../../core/text.js';
import type { Counts } from '../counts.js';
import type { DocumentFormat } from '../format.js';
import { evalsProvider, itemTables } from '../providers/evals.js';
import type { Reading } from '../reading.js';
import { asList, asNumber } from '../reading.js';
import { gradeMetric, textOf } from './cells.js';

/** Most of an instance's statistics describe the request. These judge the answer, best first. */
const USUAL_METRICS = ['exact_match', 'quasi_exact_match', 'f1_score'];
const OF_THE_MODEL = /,?(model|model_deployment|groups|max_eval_instances)=[^,]*/g;

const isHelm = (document: unknown): boolean => {
  const [first] = asList(document);
  return (
    dig(first, 'instance_id') !== undefined &&
    dig(first, 'train_trial_index') !== undefined &&
    dig(first, 'stats') !== undefined
  );
};

/** `per_instance_stats.json` lists each statistic as an object, and `display_predictions.json` has only their means. */
function statsOf(entry: unknown): Map<string, number | undefined> {
  const stats = dig(entry, 'stats');
  if (isObject(stats)) return new Map(Object.entries(stats).map(([name, mean]) => [name, asNumber(mean)]));
  return new Map(
    asList(stats)
      .filter((stat) => !dig(stat, 'name', 'perturbation'))
      .map((stat) => [String(dig(stat, 'name', 'name')), asNumber(dig(stat, 'mean'))]),
  );
}

function readHelm(document: unknown, reading: Reading): Counts {
  const { columns } = reading;
  const items = reading.table(itemTables);
  // A perturbed instance is another question under the same id.
  const entries = asList(document)
    .filter((entry) => !dig(entry, 'perturbation'))
    .map((entry) => ({ entry, stats: statsOf(entry) }));
  const offered = sortedSet(entries.flatMap(({ stats }) => [...stats.keys()]));
  const wanted = columns.passed ?? columns.score;
  const metric = wanted ?? USUAL_METRICS.find((name) => offered.includes(name));
  if (metric === undefined || !offered.includes(metric))
    return refuse(
      'columns-needed',
      `${reading.name}: name its metric in columns.score. It has ${quoteSome(offered, 30)}.`,
    );
  if (wanted === undefined)
    reading.warn(`${reading.name} was judged on ${quote(metric)}. columns.score chooses another metric.`);
  // Every scenario numbers its instances alike, and only the run's folder says which scenario this is.
  const folder = posix.basename(posix.dirname(reading.path));
  const scenario = folder.includes('model=')
    ? folder
        .replace(OF_THE_MODEL, '')
        .replace(/[:_-]$/, '')
        .replace(':', '-')
    : undefined;
  // Each class of metrics may have an entry of its own. Trials are repeats.
  for (const parts of groupBy(
    entries,
    ({ entry }) => `${dig(entry, 'train_trial_index')} ${dig(entry, 'instance_id')}`,
  ).values()) {
    const meanOf = (name: string) => parts.map(({ stats }) => stats.get(name)).find((value) => value !== undefined);
    const score = meanOf(metric);
    const seconds = meanOf('inference_runtime');
    const id = [scenario, textOf(dig(parts[0]?.entry, 'instance_id'), 'instance_id')].filter(Boolean).join('/');
    items.add({
      id,
      slice: scenario,
      grading: { scorer: metric },
      state: gradeMetric(score, columns),
      score,
      latencyMs: seconds === undefined ? undefined : seconds * 1000,
    });
  }
  return items.fileCounts();
}

export const helm: DocumentFormat = {
  shape: 'document',
  name: 'helm',
  provider: evalsProvider.id,
  recognises: isHelm,
  read: readHelm,
};
