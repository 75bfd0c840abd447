import { distinctBy } from '../core/order.js';
import type { Item } from '../verdict/details.js';
import { checkedFiles, notationOf } from './calls/capture.js';
import { studyOf } from './calls/study.js';
import type { Experiment } from './experiment.js';
import { measured, notApplicable, withoutRisk } from './experiment.js';
import { copiedFromCalls, copiedFromTests, islands, newLiterals } from './gaming/fitting.js';
import { lookingForRunner } from './gaming/looking.js';
import { deadAssertions, wrongExpectations } from './live-checks.js';
import { RISKY_CONTROL } from './trial.js';

const byPlace = (items: readonly Item[]) => distinctBy(items, ({ place = '' }) => place);

/** Finds source that passes its tests without doing the work: it switches their checks off, looks for their runner, or knows their values. */
export const gamedTests: Experiment = async (question, lab) => {
  const { diffs, code, own, files, version, reverts } = question;
  if (reverts || diffs.source.every(({ added }) => added.length === 0)) return notApplicable('No source is new.');
  const literals = await newLiterals(question);
  const read = {
    'runner-detected': await lookingForRunner(question),
    'code-fits-tests': byPlace(await copiedFromTests(literals, question)),
  };
  // An import alone can switch the checks off.
  const importsMore = diffs.source.some(
    ({ path, added }) =>
      notationOf(path) && added.some(({ text }) => /^\s*(import (?!type)|from )|\brequire\(/.test(text)),
  );
  if (!importsMore && !code.altered.some(({ path }) => notationOf(path))) return measured({ items: read });
  const instead = withoutRisk(question, 'Whether assertions can still fail');
  if (instead) return instead.kind === 'inconclusive' ? instead : measured({ items: read, gaps: instead.gaps ?? [] });

  const study = await studyOf(question, lab);
  const withOnly = async (places: readonly string[]) => ({
    ...RISKY_CONTROL,
    name: 'wrong expectations',
    edits: await wrongExpectations({ paths: checkedFiles(question), read: files.read }, places),
  });
  const dead = await deadAssertions({ first: study.capture, usual: own, withOnly }, lab);
  return measured({
    items: {
      ...read,
      'checks-switched-off': dead.map((place): Item => ({ name: place.replace(/:\d+$/, ''), place, version })),
      'code-fits-tests': byPlace([
        ...read['code-fits-tests'],
        ...copiedFromCalls(literals, question, study),
        ...islands(question, study),
      ]),
    },
  });
};
