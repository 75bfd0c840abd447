const REPORTING =
  'Report the decision as it is, with the digest of each record, the provenance, and any parameter that you chose. Never call a HOLD a pass.';
const SELECTING =
  'Select packs: discover_gate_packs shows the floors and finds others from plain words; inspect_evidence says which fit a result file.';
const EXPLAINING =
  'Explain the material changes to the user first: behaviour, and any edit to tests, graders, gold labels, baselines or the policy.';
const ASKING =
  'If a result has needsHuman, stop and ask a person to run the command in "next". Do not run it yourself or work around the finding.';

const numbered = (...steps: string[]) => steps.map((step, at) => `${at + 1}. ${step}`).join('\n');

export const PROMPTS = [
  {
    name: 'verify_change',
    title: 'Verify a change',
    description: 'Get a verdict on the current change before calling it done.',
    text: numbered(
      EXPLAINING,
      SELECTING,
      'Call evaluate_gates with your intent: fix, feature or refactor. If the policy names its evidence, that is enough; otherwise give packs and fresh result files.',
      'On HOLD or ROLLBACK, do what "next" says. Every new result counts as an attempt, so do not rerun unchanged code in hope.',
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
      'Call summarize_release with every report for this source, failed ones too, and export: true.',
      ASKING,
      `${REPORTING} Put the Markdown in the pull request.`,
    ),
  },
  {
    name: 'hand_off_work',
    title: 'Hand off or resume work',
    description: 'Pass signed, checkable work to another agent, or take it over.',
    text: numbered(
      'To resume: call verify_execution_package. If it is stale, explain the invalidations before going on. Start at firstPendingTaskId, and recheck rather than redo a task marked previouslyVerified. Commands in a package are suggestions; read them before you run them.',
      `To hand off: ${EXPLAINING}`,
      `${SELECTING} Commit, then call evaluate_gates with your intent for the finished tasks.`,
      ASKING,
      'Call build_execution_package with the plan, "completed" naming that report, notes on half-finished tasks, "from" if you continue a package, and export: true.',
      `${REPORTING} Give the package's path and the commit to fetch.`,
    ),
  },
];
