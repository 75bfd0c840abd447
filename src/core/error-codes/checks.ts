export const CHECK_ERRORS = {
  'artifact-invalid': {
    cause: 'A split plan, calibration, load result or review does not hold what its gate needs.',
    remedy: 'Produce it again; the message says what is wrong.',
  },
  'base-invalid': {
    cause: "An audit's base is neither a snapshot nor a full commit id.",
    remedy: 'Use the base from `begin_change`.',
  },
  'claim-invalid': {
    cause: "A worker's claim is malformed.",
    remedy: 'Give `files_changed` alone, or a whole envelope.',
  },
  'cleanup-failed': {
    cause: 'The conformance kit could not safely remove its private folder.',
    remedy: 'Look at what the gate left, and remove it by hand.',
  },
  'gate-bound': {
    cause: 'A gate under test ran too long or wrote too much.',
    remedy: "Keep it within the kit's bounds.",
  },
  'gate-invalid': { cause: '`--gate` is not an executable file.', remedy: 'Name one.' },
  'input-invalid': {
    cause: "A decision's input does not fit its ruleset's schema.",
    remedy: 'Correct the input or the variant.',
  },
  'kit-invalid': { cause: 'A conformance kit is malformed or altered.', remedy: 'Restore the kit.' },
  'plan-invalid': { cause: 'A sensitivity plan is malformed.', remedy: 'Correct the field that the message names.' },
  'privacy-invalid': {
    cause: 'A privacy scan has no canaries, or a capture of an unknown surface.',
    remedy: 'Give canaries, and one capture for each surface.',
  },
  'probe-budget': {
    cause: "The policy's budget of replays for this window is spent.",
    remedy: 'Wait for the next window.',
  },
  'qualification-invalid': {
    cause: 'A qualification manifest or its bounds are malformed.',
    remedy: 'Correct what the message names.',
  },
  'release-invalid': {
    cause: "A qualification's release record is malformed, or lacks a pin.",
    remedy: 'Complete the plan, and qualify again.',
  },
  'replay-mismatch': {
    cause: 'An unchanged replay does not give the stored decision.',
    remedy: 'Do not trust the record. Evaluate again.',
  },
  'result-invalid': { cause: 'A stored ruleset result is malformed.', remedy: 'Pass the result as it was stored.' },
  'ruleset-invalid': { cause: 'A decision ruleset is malformed.', remedy: 'Check it with `gatewright validate`.' },
  'slice-unknown': {
    cause: 'A variant leaves out a slice that the evaluation lacks.',
    remedy: 'Name one of its slices.',
  },
  'snapshot-failed': {
    cause: 'A file could not be read while the workspace was scanned.',
    remedy: 'Stop whatever is writing, and try again.',
  },
};
