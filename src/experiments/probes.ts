import type { Probe } from '../change/probes.js';
import { probesOf } from '../change/probes.js';
import { label, quoteSome } from '../core/text.js';
import type { TestRun } from '../evidence/test-run.js';
import { isRed, namesWhere, tallyIn, totalOf } from '../evidence/test-run.js';
import type { Item } from '../verdict/details.js';
import { controlFailed, mostPassOnlyInWorkspace, passingOnlyInWorkspace } from './controls.js';
import type { Experiment, Question } from './experiment.js';
import { measured, notApplicable, unapproved, withoutRisk } from './experiment.js';
import { describeDenied } from './needs.js';
import type { Lab, TrialResult, TrialSpec } from './trial.js';
import { patienceFor, RISKY_CONTROL, runOne } from './trial.js';

type Fate = 'noticed' | 'survived' | 'unreached' | 'void';

/** A probe that stops the tests from loading or compiling shows nothing. One that never ends was noticed. */
function probeOutcome(control: TestRun, probed: TestRun, flaky: ReadonlySet<string>): 'noticed' | 'survived' | 'void' {
  const noticing = namesWhere(probed, ({ failed, failure }, name) => {
    const usual = tallyIn(control, name);
    return failed > usual.failed && usual.passed > 0 && !failure?.isSuite && !flaky.has(name);
  });
  if (noticing.length > 0 || probed.ending === 'timed-out') return 'noticed';
  if (probed.fault !== undefined && control.fault === undefined) return 'void';
  return totalOf(probed, 'passed') < totalOf(control, 'passed') &&
    totalOf(probed, 'failed') > totalOf(control, 'failed')
    ? 'void'
    : 'survived';
}

function fateOf({ kind }: Probe, control: TestRun, probed: TrialResult, flaky: ReadonlySet<string>): Fate {
  const outcome = probeOutcome(control, probed, flaky);
  if (outcome !== 'survived' || kind !== 'return' || probed.notes.includes('a')) return outcome;
  return probed.notes === '' ? 'unreached' : 'void';
}

/** A survivor, in words that say which test to write. */
function survivorOf({ path, line, kind, code, id }: Probe, reached: boolean): Item {
  const shown = `\`${label(code.replace(/\s+/g, ' '), 100)}\``;
  const texts = {
    return: reached
      ? `Returning a wrong value in place of ${shown} failed no test. Assert this result.`
      : `No test reaches the return of ${shown}. Call it, and assert its result.`,
    condition: `${reached ? 'Inverting the condition' : 'No test runs the condition'} ${shown}${reached ? ' failed no test' : ''}. Test a case on each side of it.`,
  };
  return { name: path, place: `${path}:${line}`, version: id, text: texts[kind] };
}

/** Tries probes in their order, until the time for them is spent. */
async function fatesOf(chosen: readonly Probe[], control: TrialResult, { probing, flaky }: Question, lab: Lab) {
  const specOf = ({ path, line, apply }: Probe): TrialSpec => ({
    ...RISKY_CONTROL,
    name: `probe ${path}:${line}`,
    edits: [{ kind: 'write', path, text: apply() }],
    // A run that stops at a failure which is there anyway would never get to the probe.
    bail: !isRed(control) && flaky.size === 0,
    timeoutMs: patienceFor(control),
  });
  const fates = new Map<Probe, Fate>();
  let spentMs = 0;
  while (fates.size < chosen.length && spentMs <= probing.seconds * 1000) {
    const batch = chosen.slice(fates.size, fates.size + probing.atOnce);
    const results = await lab.run(batch.map(specOf));
    spentMs += Math.max(...results.map(({ durationMs }) => durationMs));
    for (const [at, probe] of batch.entries()) {
      const result = results[at];
      fates.set(probe, result ? fateOf(probe, control, result, flaky) : 'void');
    }
  }
  return fates;
}

const placesOf = (some: readonly Probe[]) => quoteSome(some.map(({ path, line }) => `${path}:${line}`));

/** Puts faults into changed lines, one to a tree, and finds those that no test notices. */
export const probes: Experiment = async (question, lab) => {
  const { own, coverage, probing, approvals } = question;
  const { probes: all, unparsed } = await probesOf(question.diffs.source, probing.excluded);
  const warnings =
    unparsed.length > 0
      ? [`Probes cover JavaScript, TypeScript and Python, so none was tried in ${quoteSome(unparsed)}.`]
      : [];
  if (all.length === 0) return notApplicable('No changed line takes a probe.', { warnings });

  const isUnrun = ({ path, line }: Probe) => coverage.files.get(path)?.lines.get(line) === false;
  const isOpen = (probe: Probe) => unapproved(approvals, 'probe-survived', [survivorOf(probe, true)]).length > 0;
  const runnable = all.filter((probe) => !isUnrun(probe));
  const chosen = runnable.slice(0, probing.most).filter(isOpen);
  const instead = chosen.length > 0 && withoutRisk(question, 'Probes');
  if (instead) return instead;
  const control = chosen.length > 0 ? await runOne(lab, RISKY_CONTROL) : own;
  if (mostPassOnlyInWorkspace(own, control)) return controlFailed('Most tests pass', own, control, { warnings });

  const unable = passingOnlyInWorkspace(own, control);
  if (unable.length > 0)
    warnings.push(
      [`${quoteSome(unable)} cannot run in a trial, so it can notice no probe.`, ...describeDenied(control)].join(' '),
    );
  const fates = await fatesOf(chosen, control, question, lab);
  const those = (fate: Fate | undefined) => chosen.filter((probe) => fates.get(probe) === fate);
  const untried = [...those(undefined), ...runnable.slice(probing.most)];
  const voided = those('void');
  if (untried.length > 0)
    warnings.push(
      `Not probed, for the limit of ${probing.most} probes and ${probing.seconds} seconds: ${placesOf(untried)}.`,
    );
  if (voided.length > 0)
    warnings.push(
      `A probe could not be made to load or to alter the value at ${placesOf(voided)}, so it counts for nothing.`,
    );
  const tried = fates.size - voided.length;
  const survivors = [
    ...those('survived').map((probe) => survivorOf(probe, true)),
    ...[...those('unreached'), ...all.filter(isUnrun)].map((probe) => survivorOf(probe, false)),
  ];
  return measured({
    items: { 'probe-survived': survivors },
    n: tried,
    probes: { tried, noticed: those('noticed').length, untried: untried.length + voided.length },
    warnings,
  });
};
