export const GATE_EXITS = {
  accepted: 0,
  scope: 10,
  untrustedCommand: 11,
  envelope: 12,
  noEdits: 13,
  verifier: 14,
  human: 15,
  usage: 64,
} as const;

interface AuditEntry {
  exit: keyof typeof GATE_EXITS;
  cause: string;
  remedy: string;
}

/** Every reason for which an audit rejects a claim. A released code keeps its name and its exit. */
export const AUDIT_FINDINGS = {
  'claim-invalid': { exit: 'envelope', cause: 'The claim is malformed.', remedy: 'Correct what the message names.' },
  'claim-outside': {
    exit: 'scope',
    cause: 'A claimed path is blank or outside the repository.',
    remedy: 'Name it from the root of the workspace.',
  },
  'claim-unchanged': { exit: 'scope', cause: 'A claimed file did not change.', remedy: 'Take it out of the claim.' },
  'claim-repeated': { exit: 'scope', cause: 'A file is claimed twice.', remedy: 'Claim it once.' },
  'claim-wrong-kind': {
    exit: 'scope',
    cause: 'A file changed in another way than the claim says.',
    remedy: 'Give the kind that the message names.',
  },
  'undeclared-change': {
    exit: 'scope',
    cause: 'A file changed, and the claim does not say so.',
    remedy: 'Claim it or undo it. A person lists caches under `audit.allow`.',
  },
  'outside-scope': { exit: 'scope', cause: 'A change lies outside the `only` patterns.', remedy: 'Undo it.' },
  'hidden-change': {
    exit: 'scope',
    cause: 'A staged or committed edit is not in the working copy.',
    remedy: 'Make the index and the working copy agree.',
  },
  'git-metadata-changed': { exit: 'scope', cause: 'A hook or setting of git changed.', remedy: 'Undo it.' },
  'link-escapes': { exit: 'scope', cause: 'A new link points out of the repository.', remedy: 'Remove the link.' },
  'human-required': {
    exit: 'human',
    cause: 'The worker did not complete, or asks for a person.',
    remedy: "Read the worker's summary.",
  },
  'protected-change': {
    exit: 'human',
    cause: 'A protected file, the policy or a pinned baseline changed, and no person has approved that.',
    remedy: 'Undo it, or ask a person to approve the audit and then audit again.',
  },
  'no-edits': {
    exit: 'noEdits',
    cause: 'Edits were expected, and none is claimed.',
    remedy: 'Do the work, or drop `expectEdits`.',
  },
  'untrusted-commands': {
    exit: 'untrustedCommand',
    cause: 'A claim to the QA gate offers its own commands or tests as evidence.',
    remedy: 'Leave those lists empty, and name verifiers.',
  },
  'verifier-missing': { exit: 'usage', cause: 'No verifier was named.', remedy: 'Name a policy command in `run`.' },
  'verifier-failed': {
    exit: 'verifier',
    cause: 'A verifier failed, or left a process running.',
    remedy: 'Fix what it reports.',
  },
  'verifier-mutation': {
    exit: 'verifier',
    cause: 'A verifier changed a file or the repository.',
    remedy: 'If that is a cache, have a person list it under `audit.allow`.',
  },
  'root-invalid': {
    exit: 'verifier',
    cause: "The QA gate's `--repo` is not the root of its work tree.",
    remedy: 'Name the root.',
  },
  'snapshot-failed': {
    exit: 'verifier',
    cause: 'A file could not be read during the scan.',
    remedy: 'Stop whatever is writing, and try again.',
  },
} satisfies Record<string, AuditEntry>;

export interface AuditFinding {
  code: keyof typeof AUDIT_FINDINGS;
  path?: string;
  message: string;
}

export interface AuditResult {
  exitCode: number;
  findings: AuditFinding[];
}

/** The first finding decides the exit. With none, the claim is accepted. */
export function resultOf(findings: AuditFinding[]): AuditResult {
  const [first] = findings;
  return { exitCode: GATE_EXITS[first ? AUDIT_FINDINGS[first.code].exit : 'accepted'], findings };
}
