import { styleText } from 'node:util';
import type { JsonObject } from '../core/json.js';
import { dig, own } from '../core/json.js';
import { label, plural } from '../core/text.js';

const COLOURS = { PROMOTE: 'green', HOLD: 'yellow', ROLLBACK: 'red' } as const;

/** The reader of a terminal is the person whom an agent would ask. */
const forPerson = (step: string) =>
  step.replace(
    /^Stop and ask a person to review this, and to run (`.*`) in the workspace(.*)\. Then call again\.$/,
    (_, command: string, flags: string) =>
      `If you meant this, run ${command}${flags.replace("the server's", 'the same')}, and evaluate again.`,
  );

/** A verdict for a person at a terminal. */
export function renderBrief(reply: JsonObject, isColoured: boolean): string {
  const styled = (style: Parameters<typeof styleText>[0], text: string) =>
    isColoured ? styleText(style, text, { validateStream: false }) : text;
  const list = (key: string) => [reply[key] ?? []].flat().map((text) => label(forPerson(String(text)), Infinity));
  const count = (...path: string[]) => Number(dig(reply, ...path) ?? 0);
  const decision = String(reply.decision);
  const about = [reply.intent, reply.branch && `on ${reply.branch}`, plural(count('changedCount'), 'changed file')];
  const done = [
    reply.tests &&
      `${plural(count('tests', 'passed'), 'test')} passed, ${count('tests', 'failed')} failed and ${count('tests', 'skipped')} skipped`,
    count('probes', 'tried') > 0 &&
      `${count('probes', 'noticed')} of ${plural(count('probes', 'tried'), 'fault')} noticed`,
    count('comparison', 'calls') > 0 && `${plural(count('comparison', 'calls'), 'call')} compared`,
    `${plural(count('counts', 'pass'), 'gate')} passed`,
  ];
  const section = (title: string, key: string) =>
    list(key).length > 0 ? ['', styled('bold', title), ...list(key).map((text) => `  ${text}`)] : [];
  return [
    `${styled(['bold', own(COLOURS, decision) ?? 'yellow'], decision)}  ${about.filter(Boolean).join(', ')}`,
    styled('dim', done.filter(Boolean).join(' · ')),
    ...section('Next', 'next'),
    ...section('Calls with another result', 'differingCalls'),
    ...section('Not checked', 'notChecked'),
    ...section('Warnings', 'warnings'),
    '',
    styled(
      'dim',
      `Report ${String(reply.report).slice(7, 19)}, against ${reply.trustedRef ?? 'no trusted branch'}. For all of it: gatewright report --format markdown`,
    ),
    ...(reply.path ? [`Exported to ${reply.path}`] : []),
  ].join('\n');
}
