import { own } from '../core/json.js';
import { groupBy, sortedSet } from '../core/order.js';
import { asData, label, plural } from '../core/text.js';
import { metricOf } from '../packs/pack.js';
import { splitMetric } from '../packs/provider.js';
import type { Details } from '../verdict/details.js';
import {
  AGENT_REASON,
  DIFFERING_CALLS,
  EDITED_SINCE,
  FAILURES,
  FALLS,
  PROOFS,
  RENAMED,
  SHOWN_SURVIVORS,
  TEST_EDITS,
} from '../verdict/details.js';
import { failedGates } from '../verdict/evaluation.js';
import { describeItem, gathered } from '../verdict/next-steps.js';
import type { UsedApproval } from '../verdict/record-context.js';
import type { EvaluationReview } from '../workflows/discover/review-evaluation.js';
import { evalMeasurements } from './gate-words.js';
import type { Section } from './page.js';

// What an evaluation tells a reviewer, in order.

const MOST_POINTS = 30;
const TOLD_FIRST = ['behaviour-changed', 'probe-survived', 'unit-unprobed'];

const some = (points: readonly string[], total = points.length): string[] =>
  total > MOST_POINTS ? [...points.slice(0, MOST_POINTS), `${total - MOST_POINTS} more are not shown.`] : [...points];

const itemsOf = (details: Details, key: string) =>
  some(gathered(own(details, key) ?? []).map((item) => describeItem(item, 700)));

const diffsOf = (details: Details, key: string, most: number): string[] =>
  some(
    gathered(own(details, key) ?? []).flatMap(({ name, place = name, diff }) =>
      diff ? [[`# ${label(place)}`, ...diff].join('\n')] : [],
    ),
  )
    .slice(0, most)
    .flatMap((diff) => diff.split('\n'));

function evalSection({ body, details }: EvaluationReview): Section {
  const falls = Object.keys(details).filter((key) => splitMetric(key).metric === FALLS);
  const lists = [
    { text: 'The eval gave these results.', points: some(evalMeasurements(body)) },
    ...falls.map((key) => ({
      text: `These items fell most${key === FALLS ? '' : ` on ${splitMetric(key).name}`}.`,
      points: itemsOf(details, key),
    })),
  ];
  return { title: 'What was measured', entries: lists.filter(({ points }) => points.length > 0) };
}

/** What a reviewer would want to be told, and is not asked about below. */
export function newsSection({ body, details, sinceApproval }: EvaluationReview): Section {
  const asked = new Set(body.findings.filter(({ needsHuman }) => needsHuman).map(({ code }) => code));
  const pointsOf = (...keys: string[]) => keys.flatMap((key) => (asked.has(key) ? [] : itemsOf(details, key)));
  const [reason] = own(details, AGENT_REASON) ?? [];
  const lists = [
    { text: 'These calls have another result now.', points: pointsOf('behaviour-changed', DIFFERING_CALLS) },
    {
      text: 'These tests of the base no longer pass as they were written.',
      points: pointsOf('expectation-changed', 'name-changed'),
    },
    { text: 'These lines of tests were changed.', diff: diffsOf(details, TEST_EDITS, MOST_POINTS + 1) },
    { text: 'These tests and checks were switched off.', points: pointsOf('base-test-skipped', 'silencer-added') },
    {
      text: 'This was not checked.',
      points: [...pointsOf('probe-survived', 'unit-unprobed', SHOWN_SURVIVORS), ...(body.notChecked ?? [])],
    },
    { text: 'These tests were changed since this branch was last promoted.', points: pointsOf(EDITED_SINCE) },
    { text: 'These files differ from what was last approved.', points: some(sinceApproval ?? []) },
  ].filter(({ points, diff }) => (points ?? diff).length > 0);
  const quiet =
    body.trials?.length && asked.size === 0
      ? [{ text: 'No changed result, edited test, skip or unchecked code was found.' }]
      : [];
  return {
    title: 'What you should know',
    entries: [
      ...(reason ? [{ text: `The agent's own words, which decide nothing: ${asData(reason.name)}` }] : []),
      ...(lists.length > 0 ? lists : quiet),
    ],
  };
}

function approvalSection({ requests, reviewers, digest, waysInJob }: EvaluationReview): Section {
  const asked = requests.map(({ message, lines, grants, diff }) => ({
    text: message,
    points: some(lines ?? grants.map(({ name }) => name)),
    diff: diff?.slice(0, 200),
  }));
  const byReview =
    reviewers.length > 0
      ? `An approving review of the pull request by ${reviewers.join(' or ')} approves this. Otherwise run`
      : 'To approve it, run';
  const how = {
    text:
      waysInJob ??
      `${byReview} this where the report was made. In another clone, run "gatewright evaluate" and then "gatewright approve".`,
  };
  return {
    title: 'For you to approve',
    entries: asked.length > 0 ? [...asked, how] : [],
    ...(!waysInJob && { command: `gatewright approve ${digest}` }),
  };
}

function failureSection({ body, details }: EvaluationReview): Section {
  const failed = new Set(failedGates(body));
  const gates = body.packs.flatMap(({ spec }) => spec.gates).filter(({ id }) => failed.has(id));
  const metrics = sortedSet(gates.flatMap((gate) => metricOf(gate)?.name ?? [])).filter((name) => name !== FAILURES);
  const lists = [FAILURES, ...metrics].map((key) => ({
    text: key === FAILURES ? 'These tests fail.' : `These count against ${key}.`,
    points: itemsOf(details, key),
    diff: diffsOf(details, key, 3),
  }));
  const findings = body.findings
    .filter(({ needsHuman }) => !needsHuman)
    .map(({ code, message, remedy }) => ({
      text: `${message} ${remedy}`,
      points: TOLD_FIRST.includes(code) ? [] : itemsOf(details, code),
    }));
  return { title: 'Failures', entries: [...lists.filter(({ points }) => points.length > 0), ...findings] };
}

function changeSection({ body: { change, context, intent } }: EvaluationReview): Section {
  const commit = context.head
    ? `Commit ${context.head.slice(0, 12)}${context.dirty ? ' with uncommitted edits' : ''}`
    : 'A folder without a commit';
  const place = `${change?.branch ? `, on ${change.branch}` : ''}${context.base ? `, against the base ${context.base.slice(0, 12)}` : ''}.`;
  const stated = intent ? `The intent is ${intent}.` : 'No intent was stated.';
  return {
    title: 'What changed',
    entries: [
      {
        text: `${commit}${place} ${stated}${change ? ` ${plural(change.count, 'file')} changed.` : ''}`,
        points: some(change?.paths ?? [], change?.count),
      },
    ],
  };
}

const TRIAL_NAMES: Record<string, string> = {
  base: 'The base, as it was',
  'base again': 'The base again, to find flaky tests',
  isolation: 'The base with its source spoiled, which must fail',
  'base tests': "The base's tests on the new code",
  'fail-before': "The new tests on the base's code",
  control: 'The change in a scratch tree',
  capture: 'The change, to see what its tests reach',
  'capture again': 'The same again, to find tests that fail by themselves',
  'promoted tests': "The tests of this branch's last PROMOTE on the new code",
  calls: 'The change, with its calls recorded and its expected values made wrong, so failures are normal',
  'old calls': 'Those calls and others near them, of the old code',
  'new calls': 'The same calls of the new code',
  fault: 'The change with one fault in it',
  strength: 'The edited tests, old or new, with no fault on',
  'wrong expectations': 'The change with wrong expected values, which must fail',
  'hidden tests': 'The change with the hidden tests',
};

function experimentSection({ body, details }: EvaluationReview): Section {
  const { trials = [], confinement } = body;
  const kindOf = (name: string) =>
    own(TRIAL_NAMES, name.replace(/^(probe|strength) .*/s, 'fault').replace(/(calls) again$/, '$1')) ?? name;
  const ran = [...groupBy(trials, ({ name }) => kindOf(name))].map(([kind, [first, ...rest]]) => {
    const counts = first && first.passed + first.failed > 0 ? `: ${first.passed} passed, ${first.failed} failed` : '';
    return rest.length > 0
      ? `${kind}: ${rest.length + 1} runs.`
      : `${kind}${first?.cached ? ' (cached)' : ''}${counts}.`;
  });
  const lists = [
    {
      text: `The tests also ran on these trees${confinement ? `, with the confinement "${confinement}"` : ''}.`,
      points: some(ran),
    },
    {
      text: 'These tests fail without the change. That shows a difference, not that it is right.',
      points: itemsOf(details, PROOFS),
    },
    { text: 'These tests of the base were renamed or moved.', points: itemsOf(details, RENAMED) },
  ].filter(({ points }) => points.length > 0);
  return { title: 'Experiments', entries: lists.length > 0 ? lists : [{ text: 'None ran.' }] };
}

export const sectionsFor = (review: EvaluationReview): Section[] =>
  [evalSection, newsSection, approvalSection, failureSection, changeSection, experimentSection]
    .map((section) => section(review))
    .filter(({ entries }) => entries.length > 0);

const WAYS = {
  terminal: 'in a terminal',
  key: 'with their key',
  elicitation: "in the agent's client",
  review: 'by a review',
};

export const describeApproval = ({ keyId, via }: UsedApproval): string => `by ${keyId}${via ? `, ${WAYS[via]}` : ''}`;
