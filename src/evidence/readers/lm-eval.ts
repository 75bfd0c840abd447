import { refuse } from '../../core/errors.js';
import { dig, isObject } from '../../core/json.js';
import { quote, quoteSome } from '../../core/text.js';
import { digestOfBytes } from '../../integrity/digest.js';
import type { Counts } from '../counts.js';
import type { DocumentFormat, RowFormat, RowReader } from '../format.js';
import { evalsProvider, itemTables } from '../providers/evals.js';
import { asList, asText, type Reading } from '../reading.js';
import type { EvalItem } from '../tables/items.js';
import { chooseArm } from './arms.js';
import { fieldOf, gradeMetric, groupsIn, numberOf, textOf } from './cells.js';

const isLmEvalRow = (row: unknown): boolean =>
  dig(row, 'doc_id') !== undefined && (dig(row, 'filtered_resps') ?? dig(row, 'resps')) !== undefined;
const isLmEvalSummary = (document: unknown): boolean =>
  isObject(dig(document, 'results')) && (dig(document, 'configs') ?? dig(document, 'n-shot')) !== undefined;

function readLmEvalSummary(_document: unknown, reading: Reading): Counts {
  reading.partial('it is a summary without items; run with --log_samples and pass the samples_*.jsonl files instead');
  return reading.table(itemTables).fileCounts();
}

function lmEvalReader(reading: Reading): RowReader {
  const { columns } = reading;
  const items = reading.table(itemTables);
  const task = /samples_(.+?)(_\d{4}-\d\d-\d\dT[\d.-]+)?\.jsonl?$/.exec(reading.name)?.[1];
  const rows: { item: EvalItem; filter: string }[] = [];
  const offered = new Set<string>();
  return {
    format: 'lm-eval',
    provider: evalsProvider.id,
    add(row) {
      const listed = asList(row.metrics).flatMap((name) => asText(name) ?? []);
      const metrics = listed.length > 0 ? listed : ['exact_match', 'acc', 'acc_norm'].filter((name) => name in row);
      for (const name of metrics) offered.add(name);
      const metric =
        columns.passed ??
        columns.score ??
        metrics[0] ??
        refuse('columns-needed', 'it names no metric. Give one in columns.passed.');
      const value = fieldOf(row, metric);
      if (value === undefined)
        refuse('columns-needed', `it has no metric ${quote(metric)}, only ${quoteSome(metrics)}.`);
      const score = numberOf(value, metric);

      // Every task numbers its documents from 0. The hash tells them apart, and survives renaming the file.
      const id = `${textOf(row.doc_id, 'doc_id')} ${asText(row.doc_hash)?.slice(0, 16) ?? task ?? ''}`.trim();
      rows.push({
        filter: asText(row.filter) ?? 'none',
        item: {
          id:
            row.doc_hash || row.doc === undefined
              ? id
              : items.names.identify(
                  id,
                  task + digestOfBytes(JSON.stringify(row.doc)),
                  `${reading.role} ${reading.name}`,
                ),
          ...groupsIn([row, row.doc], columns, task),
          grading: { scorer: metric, target: row.target },
          state: gradeMetric(score, columns),
          score,
        },
      });
    },
    end() {
      if (offered.size > 1 && !(columns.passed ?? columns.score)) {
        reading.warn(
          `${reading.name} has the metrics ${quoteSome([...offered])}. The first was used; columns.passed chooses another.`,
        );
      }
      for (const { item } of chooseArm(rows, 'filter', (row) => [row.filter], reading)) items.add(item);
      return items.fileCounts();
    },
  };
}

export const lmEvalSummary: DocumentFormat = {
  shape: 'document',
  name: 'lm-eval',
  provider: evalsProvider.id,
  recognises: isLmEvalSummary,
  read: readLmEvalSummary,
};

export const lmEvalRows: RowFormat = {
  shape: 'rows',
  open: (first, reading) => (isLmEvalRow(first) ? lmEvalReader(reading) : undefined),
};
