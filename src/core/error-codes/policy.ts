export const POLICY_ERRORS = {
  'command-unknown': {
    cause: 'The policy has no command of that name.',
    remedy: 'Use one that it has, or ask a person to add it.',
  },
  'commands-disabled': {
    cause: 'The call needs a policy command, and the server may run none.',
    remedy: 'Start the server with `--allow-commands`.',
  },
  'evidence-fixed': {
    cause: 'An argument would replace or add to evidence that the policy fixes.',
    remedy: 'Leave the argument out.',
  },
  'floors-invalid': {
    cause: 'The `gates` section of the policy contradicts itself or a pack.',
    remedy: 'Correct the entry that the message names.',
  },
  'floors-missing': {
    cause: 'A library call gave no floors.',
    remedy: 'Pass `resolveProjectFloors(config)`, or opt out explicitly.',
  },
  'plan-unknown': { cause: 'The policy has no qualification plan of that name.', remedy: 'Use one that it has.' },
  'policy-ambiguous': {
    cause: '`--policy` names one file from the current folder and another from the root.',
    remedy: 'Give an absolute path.',
  },
  'policy-invalid': {
    cause: 'The policy, or something that it names, does not load.',
    remedy: 'Check it with `gatewright validate`, and correct it on the trusted branch.',
  },
  'sensitivity-disabled': {
    cause: 'The policy approves no domains for decision replay.',
    remedy: 'Ask a person to add a `sensitivity` section.',
  },
  'trusted-branch-missing': {
    cause: "The clone lacks the remote's default branch, or its history.",
    remedy: 'Run the command that the message gives, or pass `--trusted-ref`.',
  },
  'trusted-ref-invalid': {
    cause: '`--trusted-ref` names no commit, or more than one.',
    remedy: 'Fetch the ref, and give its full name.',
  },
};
