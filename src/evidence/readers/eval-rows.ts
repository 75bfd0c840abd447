import { refuse } from '../../core/errors.js';
import { dig, type JsonObject } from '../../core/json.js';
import { quote, quoteSome } from '../../core/text.js';
import type { Columns } from '../../packs/columns.js';
import type { RowFormat, RowReader } from '../format.js';
import { evalsProvider, itemTables } from '../providers/evals.js';
import type { Reading } from '../reading.js';
import { ASPECTS } from '../tables/gradings.js';
import { isWholeId } from '../tables/id-table.js';
import { ERRORED, FAILED, gradeScore, PASSED, type State } from '../tables/items.js';
import { fieldOf, looseName, numberOf, reportsError, stateIn, textOf } from './cells.js';

const SURE_OUTCOME_FIELDS = ['passed', 'pass', 'success', 'correct', 'iscorrect', 'ok', 'resolved', 'passfail'];

/** The spellings that need no mapping, best first. */
const SPELLINGS = {
  id: [
    'id',
    'itemid',
    'caseid',
    'testid',
    'sampleid',
    'exampleid',
    'instanceid',
    'questionid',
    'taskid',
    'docid',
    'uid',
  ],
  slice: ['slice', 'category', 'subset', 'segment', 'group'],
  passed: [...SURE_OUTCOME_FIELDS, 'verdict', 'outcome', 'status', 'result'],
  score: ['score', 'grade', 'reward'],
  error: ['error', 'errored', 'exception', 'errormessage'],
  latencyMs: ['latencyms', 'durationms', 'elapsedms', 'timems'],
  costUsd: ['costusd', 'cost', 'totalcost'],
  cluster: [],
  judge: [
    'judgemodel',
    'gradermodel',
    'evaluatormodel',
    'evaluationmodel',
    'judge',
    'grader',
    'annotator',
    'evaluator',
  ],
  scorer: ['scorer', 'scorername', 'metric', 'metricname'],
  target: [
    'target',
    'expected',
    'expectedoutput',
    'expectedanswer',
    'groundtruth',
    'gold',
    'goldanswer',
    'reference',
    'referenceanswer',
  ],
} as const;

type Field = keyof typeof SPELLINGS;
type Getter = (row: JsonObject) => unknown;

export function namesAnOutcome(names: readonly string[], columns: Columns): boolean {
  const wanted = [columns.passed ?? SPELLINGS.passed, columns.score ?? SPELLINGS.score].flat().map(looseName);
  return names.some((name) => wanted.includes(looseName(name)));
}

/** Refuses a row whose verdict cannot be told from its field names. Undefined when the names leave no doubt. */
function outcomeCheck(keysFor: (spellings: readonly string[]) => string[], columns: Columns): Getter | undefined {
  const sure = keysFor(SURE_OUTCOME_FIELDS);
  const rivals = sure.length > 0 ? sure : keysFor(SPELLINGS.passed);
  const [first = ''] = rivals;
  const scored = columns.passAt === undefined && (columns.score !== undefined || keysFor(SPELLINGS.score).length > 0);
  const mayBeRunStatus = scored && looseName(first) === 'status';
  if (rivals.length < 2 && !mayBeRunStatus) return undefined;
  return (row) => {
    const states = rivals.map((key) => stateIn(row[key]));
    // A loosely named field such as "result" may hold the answer itself, or nothing.
    const stated = sure.length > 0 ? states : states.filter((state) => state === PASSED || state === FAILED);
    if (new Set(stated).size > 1)
      refuse('evidence-ambiguous', `the fields ${quoteSome(rivals)} disagree. Name the verdict in columns.passed.`);
    if (mayBeRunStatus && stated.length < 2 && /^(ok|success|succeeded)$/i.test(String(row[first]).trim())) {
      refuse(
        'evidence-ambiguous',
        `the status ${quote(String(row[first]))} beside a score may mean only that the item ran. Set columns.passAt to the least score that passes, or columns.passed to ${quote(first)}.`,
      );
    }
  };
}

/** A field that only sounds like a grader's name may hold its mark, or an object with its reasons. */
function graderIn(value: unknown): string | undefined {
  const name = dig(value, 'model') ?? dig(value, 'name') ?? value;
  return typeof name === 'string' && !/^[-\d.,%\s]*$|^(true|false|pass|fail)$/i.test(name) ? name : undefined;
}

function layoutOf(keys: readonly string[], columns: Columns) {
  const keysFor = (spellings: readonly string[]) =>
    spellings.flatMap((spelling) => keys.filter((key) => looseName(key) === spelling));
  const getter = (field: Field): Getter | undefined => {
    const mapped = columns[field];
    const key = mapped === undefined ? keysFor(SPELLINGS[field])[0] : keys.find((name) => name === mapped);
    if (key !== undefined) return (row) => row[key];
    return mapped === undefined ? undefined : (row) => fieldOf(row, mapped);
  };
  const [judge, scorer, target] = ASPECTS.map((aspect): Getter | undefined => {
    const get = getter(aspect);
    return get && aspect !== 'target' && columns[aspect] === undefined ? (row) => graderIn(get(row)) : get;
  });
  return {
    keys,
    judge,
    scorer,
    target,
    grading:
      (judge ?? scorer ?? target) &&
      ((row: JsonObject) => ({ judge: judge?.(row), scorer: scorer?.(row), target: target?.(row) })),
    id: getter('id'),
    slice: getter('slice'),
    passed: getter('passed'),
    score: getter('score'),
    error: getter('error'),
    latencyMs: getter('latencyMs'),
    costUsd: getter('costUsd'),
    cluster: getter('cluster'),
    checkOutcome: columns.passed === undefined ? outcomeCheck(keysFor, columns) : undefined,
  };
}

function hasKeys(row: JsonObject, keys: readonly string[]): boolean {
  let at = 0;
  for (const key in row) if (key !== keys[at++]) return false;
  return at === keys.length;
}

function evalRowReader({ name, table, columns, warn }: Reading, commaIsDecimal: boolean): RowReader {
  const items = table(itemTables);
  const unseen = new Set(
    (['id', 'slice', 'passed', 'score', 'latencyMs', 'costUsd', ...ASPECTS] as const).filter(
      (field) => columns[field] !== undefined,
    ),
  );
  const layouts = new Map<string, ReturnType<typeof layoutOf>>();
  let layout = layoutOf([], columns);
  let rows = 0;
  let graded = false;
  const idless = items.withoutId;

  function amount(field: 'latencyMs' | 'costUsd', value: unknown): number | undefined {
    const number = numberOf(value, field, commaIsDecimal);
    return number !== undefined && number < 0 ? refuse('evidence-invalid', `the ${field} is negative.`) : number;
  }

  function stateOf(row: JsonObject, score: number | undefined): State {
    layout.checkOutcome?.(row);
    const value = layout.passed?.(row);
    graded ||= value !== undefined || score !== undefined;
    if (layout.error && reportsError(layout.error(row))) return ERRORED;
    if (value === undefined || (columns.passAt !== undefined && columns.passed === undefined && layout.score)) {
      // A cut on the score can fail a row that its own verdict passed, but never the reverse.
      const own = value === undefined ? undefined : stateIn(value);
      const cut = score === undefined ? ERRORED : gradeScore(score, columns);
      return own !== undefined && own > cut ? own : cut;
    }
    return (
      stateIn(value) ??
      refuse(
        'evidence-invalid',
        `${typeof value === 'object' ? 'the verdict' : quote(String(value))} is not a pass or a fail. Name the verdict field in columns.passed, or a score in columns.score with columns.passAt.`,
      )
    );
  }

  return {
    provider: evalsProvider.id,
    add(row) {
      if (!hasKeys(row, layout.keys)) {
        const keys = Object.keys(row);
        if (keys.includes('__proto__')) refuse('forbidden-key', 'the key "__proto__" is not allowed.');
        layout = layouts.get(keys.join('\0')) ?? layoutOf(keys, columns);
        if (layouts.size < 256) layouts.set(keys.join('\0'), layout);
      }
      if (unseen.size > 0) for (const field of unseen) if (layout[field]?.(row) !== undefined) unseen.delete(field);
      const score = layout.score && numberOf(layout.score(row), 'score', commaIsDecimal);
      rows++;
      const id = layout.id?.(row);
      items.add({
        id: isWholeId(id) ? id : textOf(id, 'id'),
        slice: layout.slice && textOf(layout.slice(row), 'slice'),
        cluster: layout.cluster && textOf(layout.cluster(row), 'cluster'),
        grading: layout.grading?.(row),
        state: stateOf(row, score),
        score,
        latencyMs: layout.latencyMs && amount('latencyMs', layout.latencyMs(row)),
        costUsd: layout.costUsd && amount('costUsd', layout.costUsd(row)),
      });
    },
    end() {
      const fields = `Its fields are ${quoteSome(layout.keys, 12)}.`;
      for (const field of unseen)
        refuse(
          'columns-needed',
          `${name}: no row has ${quote(columns[field] ?? '')}, which columns.${field} names. ${fields}`,
        );
      if (rows > 0 && !graded)
        refuse(
          'columns-needed',
          `${name}: no row has a verdict or a score. ${fields} Name one in columns.passed or columns.score.`,
        );
      if (items.withoutId > idless) {
        warn(
          `${name}: ${items.withoutId - idless} rows have no id, so copies cannot be detected, nothing can be paired and no statistical floor is met. Add ids, or set columns.id.`,
        );
      }
      return items.fileCounts();
    },
  };
}

/** Rows that no other format claims are taken for eval results. */
export const evalRows: RowFormat = {
  shape: 'rows',
  isHeader: (names, { columns }) => namesAnOutcome(names, columns),
  open: (_, reading, csv) => evalRowReader(reading, csv?.commaIsDecimal ?? false),
};
