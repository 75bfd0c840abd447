const REPORTING =
  'Report the decision as it is, with the digest of each record, the provenance, and any parameter that you chose. Never call a HOLD a pass.';
const SELECTING =
  'Select packs only for checks beyond the floors, and pass them with fresh result files. discover_gate_packs finds packs from plain words, and inspect_evidence says which fit a file.';
const EXPLAINING =
  'Explain the material changes to the user: behaviour, and any edit to tests, graders, gold labels, baselines or the policy.';
const ASKING =
  'If a result has needsHuman, stop and ask a person to run the command in "next". Do not run it yourself or work around the finding.';

const numbered = (...steps: string[]) => steps.map((step, at) => `${at + 1}. ${step}`).join('\n');

export const PROMPTS = [
  {
    name: 'verify_change',
    title: 'Verify a change',
    description: 'Get a verdict on the current change before calling it done.',
    text: numbered(
      'Call evaluate_gates with your intent: fix, feature or refactor. If the policy names its evidence, that is enough.',
      SELECTING,
      'On HOLD or ROLLBACK, do what "next" says. Mend the code rather than the test. Every new eval result counts as an attempt, so do not rerun unchanged code in hope.',
      EXPLAINING,
      ASKING,
      REPORTING,
    ),
  },
  {
    name: 'qualify_release',
    title: 'Qualify a release',
    description: 'Gather evaluations, audit and qualification into one signed release record.',
    text: numbered(
      EXPLAINING,
      'Commit the work: a release needs a clean tree.',
      SELECTING,
      'Call evaluate_gates with the intent of the work. If the policy has a qualification plan, call run_qualification; a person reviews its outcomes with `gatewright approve`, and you run it again with that review.',
      'Call summarize_release with every report for this source, failed ones too, any package, a title and export: true.',
      ASKING,
      `${REPORTING} Put the Markdown in the pull request.`,
    ),
  },
  {
    name: 'hand_off_work',
    title: 'Hand off or resume work',
    description: 'Pass signed, checkable work to another agent, or take it over.',
    text: numbered(
      'To take work over, call verify_execution_package with the featureId. If it is stale, do what "next" says. Start with the first of nextTasks, and keep to the terms. Commands in a package are suggestions, so read them before you run them.',
      'To plan work, call build_execution_package with the requirements and tasks. Give each task "tests": globs for the names of the tests that will prove it.',
      `When a task is finished, commit, and call evaluate_gates with your intent. ${SELECTING}`,
      EXPLAINING,
      ASKING,
      'To hand off, call build_execution_package with "from", and a plan that has only "completed" with that report and notes on half-finished tasks. Add export: true if the next agent does not share your store.',
      `${REPORTING} Give the featureId and the commit to fetch.`,
    ),
  },
];
