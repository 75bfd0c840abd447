import { own } from '../core/json.js';
import { groupBy } from '../core/order.js';
import { asData, label, plural, quote, quoteSome } from '../core/text.js';
import type { Judgement } from './advice.js';
import type { Details, Item } from './details.js';
import { CHANGED_TEST_FILES, FAILURES } from './details.js';
import type { Evaluation } from './evaluation.js';
import type { Finding } from './finding.js';
import { isAgentsToMend } from './finding.js';
import { rowsOf } from './rows.js';
import { QUESTION_CODES } from './rules/experiments.js';

const MORE = 'and more (read_report with section "items")';
const NAMED_BYTES = 2_400;

/** One item as a sentence, or as its name alone. */
export function describeItem({ name, place, text, note }: Item, length = 320): string {
  const where = place?.startsWith(`${name}:`) ? label(place) : `${quote(name)}${place ? ` (${label(place)})` : ''}`;
  const said = label(text ?? '', length).trim();
  return `${where}${note ? ` [${note}]` : ''}${said ? `: ${said}${/[.?]”?$/.test(said) ? '' : '.'}` : ''}`;
}

/** Items that say the same are one, which counts them. */
export const gathered = (items: readonly Item[]): Item[] =>
  [...groupBy(items, (item) => (item.text?.includes('“') ? `${item.note} ${item.text}` : item)).values()].flatMap(
    ([first, ...rest]) =>
      first && rest.length > 0
        ? {
            ...first,
            note: [
              first.note,
              `${rest.length + 1} times, also in ${quoteSome(
                rest.map(({ name }) => name),
                2,
              )}`,
            ]
              .filter(Boolean)
              .join('; '),
          }
        : (first ?? []),
  );

export function listItems(all: readonly Item[] = [], most: number): string {
  const items = gathered(all);
  const hasText = items.some(({ text }) => text);
  const shown: string[] = [];
  for (const item of items.slice(0, hasText ? Math.min(most, 8) : most))
    if (shown.join().length < NAMED_BYTES) shown.push(describeItem(item, items.length === 1 ? 1_100 : 320));
  if (items.length === 0) return '';
  const rest = items.length > shown.length ? ` ${MORE}.` : '';
  return hasText ? ` ${shown.join(' ')}${rest}` : ` See ${shown.join(', ')}${rest || '.'}`;
}

/** What a person needs beside a question about the base's tests. */
export function contextOfQuestion(code: string, details: Details): string {
  const files = QUESTION_CODES.some((one) => one === code) ? (own(details, CHANGED_TEST_FILES) ?? []) : [];
  return files.length > 0
    ? ` These test files changed: ${quoteSome(
        files.map(({ name }) => name),
        8,
      )}.`
    : '';
}

function stepFor({ code, message, remedy }: Finding, details: Details): string {
  const items = own(details, code) ?? [];
  // A finding about a command or the whole change has named it already.
  const isNamed = code.startsWith('command-') || code === 'work-unproven';
  const about = isNamed
    ? items
        .filter(({ name }) => items.length === 1 || message.includes(`"${name}"`))
        .map(({ text }) => ` ${text}`)
        .join('')
    : listItems(items, 40);
  return `${message}${about}${contextOfQuestion(code, details)} ${remedy}`;
}

function failureStep(advice: string, metric: string | undefined, details: Details): string {
  const all = (own(details, FAILURES) ?? []).map((item) => ({ ...item, text: item.text && asData(item.text) }));
  const fresh = all.filter(({ note }) => !note);
  if (all.length === 0) return advice;
  const old =
    fresh.length === 0 && metric === 'tests-failed'
      ? ' The base fails too, so a person may prefer the floor core:tests/no-new-failures.'
      : '';
  return `${advice} Fix what fails:${listItems(metric === 'tests-failed' || fresh.length === 0 ? all : fresh, 3)}${old}`;
}

/** What would change the decision, with the agent's own work first. `explained` names commands whose failed tests say it all. */
export function nextSteps(
  { evaluation, advice, needsHuman }: Judgement,
  details: Details,
  explained: readonly string[],
): string[] {
  const { decision, findings, report } = evaluation;
  const isAboutTests = (metric = '') => /^tests-(newly-)?failed$/.test(metric);
  const testsFailed = advice.some(({ metric }) => isAboutTests(metric));
  const isRedundant = ({ code, message }: Finding) =>
    testsFailed &&
    (code === 'no-evidence-passed' ||
      code === 'hidden-tests-not-run' ||
      (code.startsWith('command-') && explained.some((name) => message.includes(`"${name}"`))));
  const shown = findings.filter((one) => !isRedundant(one));
  const forAgent = (one: Finding) => isAgentsToMend(one) || one.code === 'protected-path';
  const steps = [
    ...shown.filter(forAgent).map((one) => stepFor(one, details)),
    ...advice.map(({ text, metric }) =>
      isAboutTests(metric) ? failureStep(text, metric, details) : text + listItems(own(details, metric ?? ''), 5),
    ),
    ...shown
      .filter((one) => !forAgent(one))
      .map((one) =>
        needsHuman
          ? stepFor(one, details)
          : `${one.message}${listItems(own(details, one.code), 5)} A person will be asked about that once the rest is mended, unless you undo it.`,
      ),
  ];
  if (report.ceilings.bindingCeiling !== 'PROMOTE')
    steps.push(
      `The binding's ceiling is ${report.ceilings.bindingCeiling}, so no evidence can give a better decision.`,
    );
  if (decision !== 'PROMOTE' && steps.length === 0)
    steps.push(
      'No gate over evidence passed. Name packs and the result files that they read; inspect_evidence says which packs fit a file.',
    );
  return steps;
}

/** The one reason for a decision, in a sentence. */
export function reasonFor(evaluation: Evaluation): string {
  const { decision, findings, report } = evaluation;
  const rows = rowsOf(evaluation, []).filter(({ because }) => because === undefined);
  if (decision === 'PROMOTE') return 'Every gate that applies passed.';
  const worstFindings = findings.filter(({ outcome }) => outcome === decision);
  const row = rows.find(({ outcome }) => outcome === decision);
  const finding =
    worstFindings.find(({ code }) => code !== 'no-evidence-passed') ?? (row ? undefined : worstFindings[0]);
  if (finding) return finding.message;
  if (!row) return `The binding's ceiling is ${report.ceilings.bindingCeiling}.`;
  if (/^tests-(passing|no-new-failures)$/.test(row.gateId) && row.events)
    return `${row.events} of ${plural(row.n ?? 0, 'test')} failed.`;
  return `The gate ${quote(row.gateId)} ${row.status === 'fail' ? 'was not met' : 'has too little evidence'}${row.slice === undefined ? '' : ` in ${quote(row.slice)}`}.`;
}
