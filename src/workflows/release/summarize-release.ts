import { distinctBy } from '../../core/order.js';
import { worst } from '../../core/outcome.js';
import { formatOf, RECORD_KINDS } from '../../integrity/signed-record.js';
import { strongestOf } from '../../policy/intent.js';
import { reviewGrant } from '../../qualification/record.js';
import { type Release, releaseDecision } from '../../qualification/release.js';
import { BEHAVIOUR } from '../../verdict/details.js';
import { finding } from '../../verdict/finding.js';
import { describeItem, listItems } from '../../verdict/next-steps.js';
import { releaseBlockers } from '../../verdict/rules/release.js';
import { approvalsOf, askForApproval } from '../../workspace/approvals.js';
import type { Call } from '../../workspace/call.js';
import { contextOf, describeChange, judgedChange } from '../../workspace/context.js';
import { exportRecord, storeRecord } from '../../workspace/records.js';
import { asJob, type Watch } from '../../workspace/running/jobs.js';
import { guardedChanges } from '../../workspace/scan/guarded-changes.js';
import { protectedDrift } from '../../workspace/scan/protected-paths.js';
import { sourceChanges } from '../../workspace/scan/source-state.js';
import { signerWarnings } from '../../workspace/signers.js';
import { storeDetails } from '../../workspace/stored/details.js';
import { openJudged } from '../../workspace/workspace.js';
import { openCheckout } from '../verify/genuine.js';
import { failuresOf } from './failures.js';
import { fullRecordOf } from './full-record.js';
import { approvedIn, headingsOf } from './headings.js';
import { judgeRange } from './judge-range.js';
import { leftBehind } from './left-behind.js';
import type { PartArguments } from './parts.js';
import { readParts } from './parts.js';

interface ReleaseArguments extends PartArguments {
  title?: string | undefined;
  since?: string | undefined;
  export?: boolean | undefined;
}

const SHOWN_CHANGES = 3;

/** A release that nobody waited for is made again if a part may have been added since. */
const recordsStored: Watch = ({ store }) =>
  Promise.all(
    RECORD_KINDS.filter((kind) => kind !== 'release').map(async (kind) => (await store.backend.keys(kind)).length),
  );

async function summarise(args: ReleaseArguments, call: Call) {
  const checkout = await openCheckout(call, openJudged);
  const { workspace, source } = checkout;
  const approvals = await approvalsOf(workspace);
  const { parts, records, qualifications } = await readParts(checkout, args, approvals);
  const guarded = await guardedChanges(workspace, source, { wholeTree: true });
  const failures = await failuresOf(workspace, source.digest);
  const changes = await sourceChanges(workspace, source);
  const place = { toFetch: workspace.toFetch, changedElsewhere: [], installedElsewhere: [] };
  const blockers = releaseBlockers(
    {
      checkout: place,
      drift: await protectedDrift(workspace),
      parts,
      dirty: source.dirty,
      guarded,
      failures,
      required: workspace.policy.release,
    },
    approvals,
  );
  const range = await judgeRange(checkout, args.since, approvals, call);
  blockers.push(...range.blockers, ...(await leftBehind(workspace, parts, approvals)));
  const full = qualifications.filter(({ isAsked }) => isAsked).map((run) => fullRecordOf(run, source.digest, blockers));
  const qualificationRelease = full[0]?.record;
  const reasons = full.flatMap((one) => one.reasons);
  if (reasons.length > 0) blockers.push(finding('release-record-incomplete', reasons));

  const components = parts
    .filter((part) => part.kind !== 'unverified')
    .map(({ kind, digest, decision }) => ({ kind, digest, decision }));
  const evaluations = parts.filter((part) => part.kind === 'evaluation').map(({ evaluation }) => evaluation);
  const decision = worst([releaseDecision({ components, blockers }), qualificationRelease?.decision ?? 'PROMOTE']);
  // The qualification's review is an approval too.
  for (const { facts, manifest } of qualifications) if (facts.reviewer) approvals.cover(reviewGrant(manifest));
  const used = distinctBy([...approvals.used(), ...range.approvals], ({ digest }) => digest);
  const body: Release = {
    format: formatOf('release'),
    context: contextOf(workspace, source),
    createdAt: call.session.now().toISOString(),
    ...(await headingsOf(workspace, args.title, parts)),
    approved: approvedIn(approvals, [...evaluations, ...range.evaluations, { approvals: used }]),
    since: range.since,
    decision,
    blockers,
    components,
    envelopes: [...records.values()].map(({ envelope }) => envelope),
    approvals: used,
    qualificationRelease,
  };
  const record = await storeRecord(workspace, 'release', body);
  const details = await storeDetails(workspace, record.digest, range.details);
  const exported = args.export ? exportRecord(workspace, record) : undefined;
  const needsHuman = blockers.some((blocker) => blocker.needsHuman);
  const waived = qualifications
    .flatMap(({ report }) => report.gates)
    .filter(({ status }) => status === 'waived')
    .map(({ id }) => id);
  const result = {
    decision,
    release: record.digest,
    uri: `gatewright://releases/${record.digest}`,
    ...exported,
    needsHuman,
    intent: strongestOf(evaluations.map(({ intent }) => intent)),
    ...describeChange(workspace, judgedChange(workspace, changes)),
    since: range.since && { ...range.since, reports: range.since.reports.length },
    behaviourChanges: details[BEHAVIOUR]?.slice(0, SHOWN_CHANGES).map((item) => describeItem(item, 200)),
    blockers: blockers.map(({ code, outcome, message, remedy }) => ({
      code,
      outcome,
      message: message + listItems(details[code], SHOWN_CHANGES),
      remedy,
    })),
    waived: waived.length > 0 ? waived : undefined,
    next: needsHuman ? [askForApproval(workspace, record.digest)] : [],
    warnings: [...workspace.warnings, ...(args.export ? signerWarnings(workspace, 'release') : [])],
  };
  return { result, record, details };
}

/** The comparison with the last release runs tests, which can outlast a client's patience. Undefined while it does. */
export const summariseRelease = (args: ReleaseArguments, call: Call) =>
  asJob(call, ['release', args], (job) => summarise(args, job), recordsStored);
