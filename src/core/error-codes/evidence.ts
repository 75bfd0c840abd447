export const EVIDENCE_ERRORS = {
  'attempts-exhausted': {
    cause: 'The attempt to plan for has no error rate left to spend.',
    remedy: 'Ask a person to judge the result.',
  },
  'clock-invalid': {
    cause: 'The time of an offline evaluation is not ISO 8601.',
    remedy: 'Write it as in `2026-09-03T00:00:00Z`.',
  },
  'columns-needed': {
    cause: 'Eval rows do not say which field is the outcome, or how to grade a score.',
    remedy: 'Set the `columns` entry that the message names.',
  },
  'evidence-ambiguous': {
    cause: 'A result file can be read in more than one way.',
    remedy: 'Choose with `columns`, or correct the file.',
  },
  'evidence-invalid': {
    cause: 'A result file is malformed or cut off.',
    remedy: 'Produce it again; the message gives the place.',
  },
  'format-foreign': {
    cause: 'A file holds tests or findings that a gate would judge, in a format that is not read.',
    remedy: 'Have the tool write the format that the message names.',
  },
  'format-unknown': {
    cause: 'A file is in no known result format.',
    remedy: 'Have the tool write a supported format.',
  },
  'frozen-after-access': {
    cause: 'Held-out data was read before its binding was frozen.',
    remedy: 'Freeze the binding first, on data that no tool has read.',
  },
  'heldout-invalid': {
    cause: 'Held-out samples or their plan are malformed or disagree.',
    remedy: 'Correct what the message names.',
  },
  'holdout-invalid': {
    cause: 'A sealed holdout record is altered, is for another binding, or has impossible times.',
    remedy: 'Seal it again for this binding.',
  },
  'metrics-invalid': {
    cause: 'A metrics document is malformed, or stands in for evidence that the server must read.',
    remedy: 'Pass the result files instead.',
  },
  'not-evidence': {
    cause: 'A report or replay was passed as evidence.',
    remedy: 'Pass result files, or an evaluation.',
  },
  'statistic-invalid': {
    cause: 'An argument of a statistical function is out of range.',
    remedy: 'Correct the argument that the message names.',
  },
  unreachable: {
    cause: 'No sample is large enough for the expected result to pass.',
    remedy: 'Improve the results; more items will not help.',
  },
  'upstream-invalid': { cause: 'An upstream record is malformed or altered.', remedy: 'Seal it again.' },
  'upstream-missing': {
    cause: 'A binding has an upstream-ceiling gate, and no upstream record was given.',
    remedy: 'Pass the record.',
  },
};
