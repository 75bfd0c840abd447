import { stripVTControlCharacters } from 'node:util';
import { asData, label, withoutRoot } from '../../core/text.js';
import type { FailureText } from '../../evidence/test-run.js';
import type { CommandRun } from './commands.js';

// What a command printed, for a person or an agent to see why it failed.

type Printed = Pick<CommandRun, 'stdout' | 'stderr' | 'redactor'>;

/** The one reader of what a command printed. */
export const textsOf = ({ stdout, stderr, redactor }: Printed, root: string): string[] =>
  [stdout, stderr]
    .map((bytes) => withoutRoot(redactor.text(stripVTControlCharacters(bytes.toString())), root).trim())
    .filter(Boolean);

/** A stack trace names files elsewhere on the machine; their last part is enough. */
export const withoutFolders = (text: string): string =>
  text.replace(/(?<![\w.:/])(?:file:\/\/)?\/(?:[\w.@+-]+\/)+/g, '…/');

export function endOfOutput(printed: Printed, root: string): string {
  const ends = textsOf(printed, root).map((text) => text.slice(-450));
  return ends.length > 0
    ? `Its output ends: ${asData(label(withoutFolders(ends.join(' … ')), 1000))}`
    : 'It printed nothing.';
}

const ERROR_LINE =
  /^(?:E {3}|# )? *(?:\w*(?:Error|Exception)\b[^:\n]{0,60}: |error(?:\[\w+\])?: |\[ERROR\] \S+:\[|\S+(?::\d+|\(\d+,\d+\)):? -? ?error\b).*/m;
const PLACE = /(?<![\w./…-])([\w@][\w./@-]{0,300}\.[a-z]\w{0,5})(?::\[?|\(|", line )(\d+)/g;

/** The first error that a command printed, for a suite that did not load. */
export function errorIn(printed: Printed, root: string): FailureText {
  const text = textsOf(printed, root).join('\n');
  const error = ERROR_LINE.exec(text);
  if (!error) return { message: endOfOutput(printed, root) };
  const around = withoutFolders(text.slice(Math.max(0, error.index - 400), error.index + 600));
  const [, file, line] = [...around.matchAll(PLACE)].find(([, path]) => !path?.includes('node_modules')) ?? [];
  return {
    message: label(withoutFolders(error[0].replace(/^(E|#) /, '').trim()), 600),
    place: file && `${file}:${line}`,
  };
}
