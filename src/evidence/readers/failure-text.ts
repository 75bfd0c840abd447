import { stripVTControlCharacters } from 'node:util';
import { isAmongTests } from '../../change/code-files.js';
import { label } from '../../core/text.js';
import type { FailureText } from '../test-run.js';

const MESSAGE_LENGTH = 2_000;
const MOST_LINES = 30;
/** More than this of one failure's text is not looked at. */
export const FAILURE_TEXT_LENGTH = 64 * 1024;

const FRAME =
  /^\s*(at |❯ |File ".*", line \d|\.\.\. \d+ more|note: run with `RUST_BACKTRACE|goroutine \d+ \[)|^\s*\d+\s*\|/;
const PLACE = /(?<![\w./\\@-])((?:[A-Za-z]:)?[\w./\\@()[\]+-]{1,300}\.[A-Za-z]\w{0,5})(?::|", line |:line )(\d+)/g;
const NOT_OURS = /^(\/|[A-Za-z]:|\.\.\/)|node_modules|site-packages|^(Assert\w*|Method|Thread|\w*Accessor\w*)\.java/;

/** The first place in a test file, else the first in the project at all. */
function placeIn(text: string): string | undefined {
  const places = [...text.matchAll(PLACE)]
    .map(([, file = '', line]) => ({
      file: file.replace(/^([\w.]+(?=\([A-Z]\w*\.\w+$))?\(|^\.\//, '').replaceAll('\\', '/'),
      line,
    }))
    .filter(({ file }) => !NOT_OURS.test(file));
  const place = places.find(({ file }) => isAmongTests(file)) ?? places[0];
  return place && `${place.file}:${place.line}`;
}

/** The lines of a failure that say what went wrong, without source listings or stack frames. */
function gistOf(body: string): string {
  const lines = body.split(/\r?\n/);
  // pytest lists the test's source, and marks its own lines.
  const marked = lines.filter((line) => /^E( {3}|$)/.test(line)).map((line) => line.slice(1));
  if (marked.length > 0) return marked.join('\n');
  // Node wraps the error, and prints the real one as its cause.
  const cause = /^ {2}cause: ([\s\S]*)/m.exec(body)?.[1];
  const own = (cause ?? body).split(/\r?\n/);
  const end = own.findIndex((line, at) => at > 0 && FRAME.test(line));
  const gist = own.slice(0, end < 0 ? undefined : end).join('\n');
  const values = cause && !/!==|\+ actual/.test(gist) ? (cause.match(/^ {4}(actual|expected): .*[^,\n]/gm) ?? []) : [];
  return [gist, ...values].join('\n');
}

const oneLine = (text: string) => text.replace(/\s+/g, ' ').trim();

/** A failure as a reply shows it, from a runner's summary of it and its whole text. `localise` makes paths relative. */
export function failureText(
  summary: string | undefined,
  whole: string,
  localise: (text: string) => string,
): FailureText {
  const body = localise(stripVTControlCharacters(whole.slice(0, FAILURE_TEXT_LENGTH))).trim();
  const stated = oneLine(localise(stripVTControlCharacters(summary ?? '').slice(0, FAILURE_TEXT_LENGTH)));
  const gist = oneLine(gistOf(body));
  const squeezed = (text: string) => text.replaceAll(' ', '');
  const repeats = squeezed(gist).includes(squeezed(stated).slice(0, 40));
  const lines = gistOf(body)
    .split('\n')
    .filter((line) => line.trim());
  const hasDiff = lines.filter((line) => /^\s*[-+] /.test(line)).length > 1;
  return {
    message: label(repeats ? gist : `${stated} ${gist}`.trim(), MESSAGE_LENGTH),
    place: placeIn(body),
    ...(hasDiff && { lines: lines.slice(0, MOST_LINES).map((line) => label(line.trimEnd(), 300)) }),
  };
}
