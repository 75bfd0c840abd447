import type { Counts } from '../counts.js';
import type { StreamFormat } from '../format.js';
import { printing } from '../format.js';
import { testsProvider, testTables } from '../providers/tests.js';
import type { Reading } from '../reading.js';
import type { ResultFile } from '../result-file.js';
import type { TestStatus } from '../tables/tests.js';
import { failureText } from './failure-text.js';

// The Test Anything Protocol, versions 12 to 14 (testanything.org).

const POINT = /^(not )?ok\b(?: \d+)?(?: -)? ?(.*?)(?:\s*(?<!\\)# *(skip|todo|time=).*)?$/i;
const SUMMARY =
  /^(tests|suites|pass|fail|ok|skip|skipped|cancelled|todo|duration_ms|time)\b[ =\d.ms]*$|^\{ total|^failed \d/;
const DETAIL = /^\s*(message|error|operator|expected|actual|wanted|found|diff|values|details):/;
const SAYS_NOTHING = /^\s*(details:|values:|message: '')$/;

const BLOCK_LINES = 500;

/** One level of subtests. tape has none, and names each test in a comment above its assertions. */
interface Level {
  indent: number;
  title: string;
  heading: string;
  points: number;
  hasFailure: boolean;
}

/** What a failure's block of YAML says went wrong, without the stack and the source. */
function summaryOf(block: readonly string[]): string {
  const indentOf = (line: string) => line.search(/\S|$/);
  const top = indentOf(block[0] ?? '');
  let isKept = false;
  return block
    .filter((line) => {
      if (line.trim() && indentOf(line) <= top) isKept = DETAIL.test(line);
      return isKept && !SAYS_NOTHING.test(line);
    })
    .map((line) => line.replace(/^(\s*)'(.*):': [|>]-?$/, '$1$2:').replace(/: [|>]-?$/, ':'))
    .join('\n');
}

async function readTap(input: ResultFile, reading: Reading): Promise<Counts> {
  const tests = reading.table(testTables);
  const root = (): Level => ({ indent: 0, title: '', heading: '', points: 0, hasFailure: false });
  let levels = [root()];
  let planned: number | undefined;
  let announced = '';
  let pending: { name: string; status: TestStatus; isSuite: boolean; block: string[] } | undefined;
  let blockIndent: number | undefined;

  function flush(): void {
    if (!pending) return;
    const { block, name, status, isSuite } = pending;
    const failure = () => ({
      message: failureText(summaryOf(block), '', reading.localise).message,
      place: failureText('', block.join('\n').replace(/fileName: (.*)\n\s*lineNumber: /, '$1:'), reading.localise)
        .place,
    });
    tests.add({ name: reading.localise(name), status, isSuite, failure });
    pending = undefined;
  }

  function endRun(): void {
    flush();
    const points = levels[0]?.points ?? 0;
    if (planned === undefined && points + levels.length > 1)
      tests.add({ name: '(the run stopped early)', status: 'errored', isSuite: true });
    else if (planned !== undefined && planned !== points && !levels[0]?.hasFailure)
      reading.partial(`it plans ${planned} tests and has ${points}`);
    levels = [root()];
    planned = undefined;
  }

  /** The level of a line, with the one that it closes. */
  function enter(indent: number): [level: Level, closed: Level | undefined] {
    const closed = levels.find((level) => level.indent > indent);
    levels = levels.filter((level) => level.indent <= indent);
    const last = levels.at(-1) ?? root();
    if (last.indent === indent) return [last, closed];
    const level = { ...root(), indent, title: announced };
    levels.push(level);
    return [level, undefined];
  }

  function addPoint(indent: number, [, not, description = '', directive = '']: RegExpExecArray): void {
    flush();
    const [level, closed] = enter(indent);
    const isSkipped = /skip|todo/i.test(directive);
    const fails = not !== undefined && !isSkipped;
    level.points++;
    level.hasFailure ||= fails;
    // A point that closes subtests only sums them up, unless it failed for a reason of its own.
    if (closed?.points && (!fails || closed.hasFailure)) return;
    const name = [...levels.map(({ title }) => title), level.heading, description.replace(/\\(.)/g, '$1')];
    const passing = isSkipped ? 'skipped' : 'passed';
    const isSuite =
      fails && (closed !== undefined || /^Uncaught exception in |exited with a non-zero/.test(description));
    pending = { name: name.filter(Boolean).join(' > '), status: fails ? 'failed' : passing, isSuite, block: [] };
  }

  await input.lines((raw) => {
    const line = raw.trim();
    const indent = raw.search(/\S|$/);
    if (blockIndent !== undefined && (indent >= blockIndent || line === '')) {
      if (line === '...' && indent === blockIndent) blockIndent = undefined;
      else if (pending && pending.block.length < BLOCK_LINES) pending.block.push(raw.trimEnd());
      return;
    }
    blockIndent = line === '---' && indent > 0 ? indent : undefined;
    const point = POINT.exec(line);
    const comment = /^# (.*)/.exec(line)?.[1];
    if (raw.startsWith('TAP version ')) endRun();
    else if (point && indent % 4 === 0) addPoint(indent, point);
    else if (/^1\.\.\d+/.test(raw)) planned = Number.parseInt(raw.slice(3), 10);
    else if (line.startsWith('Bail out!')) reading.partial('the run bailed out');
    else if (comment?.startsWith('Subtest')) {
      enter(indent);
      announced = comment.replace(/^Subtest:? ?/, '');
    } else if (comment && indent === 0 && !announced && !SUMMARY.test(comment)) enter(0)[0].heading = comment;
  });
  endRun();
  return tests.endFile();
}

export const tap: StreamFormat = {
  shape: 'stream',
  name: 'tap',
  provider: testsProvider.id,
  recognises: printing(/^TAP version \d|^1\.\.\d+\s*$|^(not )?ok \d+( |\r?$)/m),
  read: readTap,
};
