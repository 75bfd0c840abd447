import { own } from '../core/json.js';
import type { Outcome } from '../core/outcome.js';
import { label } from '../core/text.js';
import { PROVIDERS } from '../evidence/providers/index.js';
import { reasonFor } from '../verdict/next-steps.js';
import { type RowView, rowsOf } from '../verdict/rows.js';
import { percent } from '../verdict/sample-advice.js';
import type { EvaluationReview } from '../workflows/discover/review-evaluation.js';
import { GATE_HEAD, gatesInWords } from './gate-words.js';
import type { Fact, Page, Section, Table } from './page.js';
import { isFilled } from './page.js';
import { describeApproval, sectionsFor } from './review.js';

const text = (value: unknown) =>
  label(String(value ?? ''), 1_200).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);

const withCode = (value: string) => text(value).replace(/`([^`]+)`/g, '<code>$1</code>');

const STYLE = `
:root { color-scheme: light dark; --page: #fff; --ink: #1c2128; --soft: #59636e; --rule: #d8dee4; --good: #17753a; --held: #8f5f00; --bad: #c1222e; }
@media (prefers-color-scheme: dark) { :root { --page: #10141a; --ink: #e6edf3; --soft: #9aa5b1; --rule: #30363d; --good: #4ac26b; --held: #e3b341; --bad: #ff7b72; } }
body { margin: 2rem auto; padding: 0 1rem; max-width: 66rem; background: var(--page); color: var(--ink); font: 15px/1.45 system-ui, sans-serif; }
h1 { margin: 0; font-size: 2rem; } h2 { margin-top: 2rem; font-size: 1rem; } p, dt, th, small, .place { color: var(--soft); }
.PROMOTE { color: var(--good); } .HOLD { color: var(--held); } .ROLLBACK { color: var(--bad); }
.title { margin: 0; color: var(--ink); font-size: 1.4rem; font-weight: 600; } .reason { color: var(--ink); font-size: 1.2rem; }
h1, p, td, dd, li { overflow-wrap: anywhere; } pre { padding: .6rem; border: 1px solid var(--rule); white-space: pre-wrap; overflow-wrap: anywhere; }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; } th { font-weight: 500; } td { min-width: 6rem; }
th, td { padding: .4rem .6rem; border-bottom: 1px solid var(--rule); text-align: left; vertical-align: top; } .result { font-weight: 600; white-space: nowrap; }
@media (max-width: 44rem) { thead, td:empty { display: none; } tr, td { display: block; } tr { padding: .5rem 0; border-bottom: 1px solid var(--rule); } td { padding: .1rem 0; border: 0; } td[data-name]::before { content: attr(data-name) ": "; color: var(--soft); font-weight: 400; } }
li { margin: .3rem 0; } code, pre { font: 13px/1.45 ui-monospace, monospace; } code { padding: 0 .2rem; border-radius: 3px; background: color-mix(in srgb, var(--rule) 50%, transparent); }
svg { display: block; } svg text { fill: var(--soft); font-size: 10px; } .limit { stroke: var(--ink); stroke-width: 1.5; } .failing { fill: var(--rule); opacity: .6; }
dl { display: grid; grid-template-columns: max-content 1fr; gap: .2rem 1rem; font-size: 13px; } dd { margin: 0; font-family: ui-monospace, monospace; }`;

const isInterval = (row: RowView): boolean => row.lowerBps !== undefined;

const WIDTH = 280;
type Range = [low: number, high: number];

/** The rows of one gate share an axis, so that their slices can be compared by eye. */
function rangesOf(rows: readonly RowView[]): Map<string, Range> {
  const ranges = new Map<string, Range>();
  for (const { gateId, lowerBps = 0, upperBps = 0, threshold = 0 } of rows.filter(isInterval)) {
    const [low, high] = ranges.get(gateId) ?? [Infinity, -Infinity];
    ranges.set(gateId, [
      Math.min(low, Math.floor(Math.min(lowerBps, threshold - 1) / 500) * 500),
      Math.max(high, Math.ceil(Math.max(upperBps, threshold) / 500) * 500),
    ]);
  }
  return ranges;
}

function plot(row: RowView, [low, high]: Range, words: string): string {
  const x = (bps = 0) => Number((6 + ((bps - low) / (high - low)) * (WIDTH - 12)).toFixed(1));
  const limit = x(row.threshold);
  const { from, to } = row.op === 'lte' ? { from: limit, to: WIDTH } : { from: 0, to: limit };
  return `<svg class="${row.outcome}" width="${WIDTH}" height="36" role="img" aria-label="${text(words)}">
<rect class="failing" x="${from}" width="${to - from}" height="24"/><line class="limit" x1="${limit}" x2="${limit}" y2="24"/>
<line x1="${x(row.lowerBps)}" x2="${x(row.upperBps)}" y1="12" y2="12" stroke="currentColor" stroke-width="3"/><circle cx="${x(row.estimateBps)}" cy="12" r="4.5" fill="currentColor"/>
<text y="35">${percent(low)}</text><text x="${WIDTH}" y="35" text-anchor="end">${percent(high)}</text></svg>`;
}

/** The colour of each word that is a result. */
const TONES: Record<string, Outcome> = {
  PROMOTE: 'PROMOTE',
  passed: 'PROMOTE',
  done: 'PROMOTE',
  HOLD: 'HOLD',
  'not shown': 'HOLD',
  'not run': 'HOLD',
  waived: 'HOLD',
  unproven: 'HOLD',
  pending: 'HOLD',
  'to recheck': 'HOLD',
  ROLLBACK: 'ROLLBACK',
  failed: 'ROLLBACK',
};

/** `plots` is one more column, of markup that is ours. */
function tableHtml({ head, rows }: Table, plots: readonly string[] = []): string {
  const hasPlots = plots.some(Boolean);
  const cell = (value: string, at: number) => {
    const tone = at > 0 && own(TONES, value);
    return `<td data-name="${head[at]}"${tone ? ` class="result ${tone}"` : ''}>${text(value)}</td>`;
  };
  const lines = rows.map(
    (row, at) => `<tr>${row.map(cell).join('')}${hasPlots ? `<td>${plots[at] ?? ''}</td>` : ''}</tr>`,
  );
  const names = [...head, ...(hasPlots ? ['Interval against the limit'] : [])];
  return `<table><thead><tr>${names.map((name) => `<th>${name}</th>`).join('')}</tr></thead>\n${lines.join('\n')}</table>`;
}

const factsHtml = (facts: Fact[]) =>
  `<dl>${facts.map(([name, value]) => (value ? `<dt>${name}</dt><dd>${text(value)}</dd>` : '')).join('')}</dl>`;

/** A page that loads nothing and runs nothing. */
const documentOf = (title: string, body: string) => `<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Gatewright: ${text(title)}</title><style>${STYLE}</style>
${body}</html>
`;

function sectionHtml({ title, entries, table, command }: Section): string {
  const line = (one: string) => {
    const tone = own({ '-': 'ROLLBACK', '+': 'PROMOTE', '#': 'place' }, one.trimStart().charAt(0));
    return tone ? `<span class="${tone}">${text(one)}</span>` : text(one);
  };
  const block = (lines: readonly string[]) => (lines.length > 0 ? `<pre>${lines.map(line).join('\n')}</pre>` : '');
  const parts = entries.map(
    (entry) =>
      `<p>${text(entry.text)}</p>${entry.points?.length ? `<ul>${entry.points.map((point) => `<li>${withCode(point)}</li>`).join('')}</ul>` : ''}${block(entry.diff ?? [])}`,
  );
  return `<h2>${title}</h2>${parts.join('')}${table ? tableHtml(table) : ''}${block(command ? [command] : [])}`;
}

export function pageHtml({ decision, title, lead, facts, verify, sections }: Page): string {
  const heading = decision
    ? `<h1 class="${decision}">${decision}</h1>\n<p class="title">${text(title)}</p>`
    : `<h1>${text(title)}</h1>`;
  const checking = {
    title: 'How to verify it',
    entries: [{ text: `Run this ${verify.note}` }],
    command: verify.command,
  };
  const body = [
    heading,
    `<p class="reason">${text(lead)}</p>`,
    factsHtml(facts),
    ...[...sections, checking].filter(isFilled).map(sectionHtml),
  ];
  return documentOf([decision, title].filter(Boolean).join(', '), body.join('\n'));
}

export function evaluationHtml(review: EvaluationReview): string {
  const { digest, body } = review;
  const rows = rowsOf(body, PROVIDERS);
  const ranges = rangesOf(rows);
  const words = gatesInWords(body);
  const plots = rows.map((row, at) => {
    const range = isInterval(row) ? ranges.get(row.gateId) : undefined;
    return range ? plot(row, range, words[at]?.[2] ?? '') : '';
  });
  const facts: Fact[] = [
    ['Report', digest],
    ['Binding', body.report.binding.digest],
    ['Source', body.context.sourceState],
    ['Base', body.context.base ?? 'unknown'],
    ...body.evidence
      .slice(0, 50)
      .map((file): Fact => [file.role === 'baseline' ? 'Baseline' : 'Evidence', `${file.path} ${file.digest}`]),
    ...body.approvals.map((approval): Fact => ['Approval', `${approval.digest} ${describeApproval(approval)}`]),
    ...body.notApplicable.map(({ id }): Fact => ['Not applicable', id]),
  ];
  const attempt = Math.max(0, ...body.attempts.map((one) => one.attempt));
  return documentOf(
    body.decision,
    `<h1 class="${body.decision}">${body.decision}</h1>
<p class="reason">${text(reasonFor(body))}</p>
<p>${rows.filter(({ status }) => status === 'pass').length} of ${rows.length} rows passed · provenance ${body.provenance}${attempt > 0 ? ` · attempt ${attempt}` : ''}${body.preregistered ? ' · preregistered' : ''} · ${text(body.evaluatedAt)}</p>
${sectionsFor(review).map(sectionHtml).join('\n')}
<h2>Gates</h2>
${tableHtml({ head: GATE_HEAD, rows: words }, plots)}
${plots.some(Boolean) ? '<small>An interval passes only if all of it is clear of the shaded side.</small>' : ''}
<h2>Record</h2>${factsHtml(facts)}`,
  );
}
