export const PACKAGE_ERRORS = {
  'export-conflict': {
    cause: 'Another file lies where a record would be exported.',
    remedy: 'Move that file away, and export again.',
  },
  'package-binding-invalid': {
    cause: "A package's statement disagrees with its content.",
    remedy: 'Ask the sender to build it again.',
  },
  'package-completion-invalid': {
    cause: 'A task is marked complete without a report that counts.',
    remedy: 'Evaluate the current source, or leave the task pending.',
  },
  'package-current-state-invalid': { cause: '`currentState` is malformed.', remedy: 'Correct it, or leave it out.' },
  'package-derivation-invalid': {
    cause: 'A package lists other pending tasks than follow from its content.',
    remedy: 'Do not trust it. Ask the sender to build it again.',
  },
  'package-id-mismatch': {
    cause: "A flat package's `artifactId` is not the digest of what was signed.",
    remedy: 'Ask the sender for it again.',
  },
  'package-invalid': { cause: 'A plan or package is malformed.', remedy: 'Check it with `gatewright validate`.' },
  'package-local-path': {
    cause: 'A plan holds a path of one machine.',
    remedy: 'Write paths relative to the workspace.',
  },
  'package-private-field': {
    cause: 'A plan has a field for a provider, session or credential.',
    remedy: 'Remove the field.',
  },
  'package-requirement-invalid': {
    cause: 'A requirement is repeated, or has no usable acceptance criterion.',
    remedy: 'Give each one an id and a criterion of its own.',
  },
  'package-secret': { cause: 'A plan seems to hold a secret.', remedy: 'Refer to it by name, as in `$API_TOKEN`.' },
  'package-stale': {
    cause: 'A package was built for another state of the workspace.',
    remedy: 'Check out its commit, or build a new one with `from`.',
  },
  'package-task-cycle': { cause: 'Tasks depend on each other in a circle.', remedy: 'Remove one of the dependencies.' },
  'package-task-invalid': {
    cause: 'A task is repeated, or names an unknown task or requirement.',
    remedy: 'Correct the task that the message names.',
  },
};
