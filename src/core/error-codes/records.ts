export const RECORD_ERRORS = {
  'approval-untrusted': {
    cause: "A record relies on an approval by a key that is not a current reviewer's.",
    remedy: 'Have a current reviewer approve, then evaluate again.',
  },
  'artifact-altered': {
    cause: 'An artifact of a qualification has changed since the run.',
    remedy: 'Run the qualification again.',
  },
  'base-untrusted': {
    cause: 'A record measured its changes from a commit that is not the trusted base.',
    remedy: 'Make it again from the trusted branch.',
  },
  declined: { cause: 'The person did not confirm the approval.', remedy: 'Undo the change, or ask again.' },
  'digest-verified': {
    cause: 'An unsigned release record matches its digest, which does not show who made it.',
    remedy: 'Under a `trustRoot`, verify the signed release that holds it.',
  },
  'envelope-invalid': { cause: 'A document is not a signed record.', remedy: 'Export the record again.' },
  'evidence-expired': {
    cause: 'An attestation or calibration behind a record has expired.',
    remedy: 'Renew it, and make the record again.',
  },
  'floors-not-met': {
    cause: "A record does not meet today's floors or required provenance.",
    remedy: "Evaluate again under today's policy.",
  },
  'format-unsupported': { cause: 'A record or store comes from a newer release.', remedy: 'Upgrade Gatewright.' },
  'items-unavailable': {
    cause: 'A report names tests or items that only another store has.',
    remedy: 'Evaluate here, and approve that report.',
  },
  'key-expired': { cause: "The signer's key is past its `validUntil`.", remedy: 'Sign again with a current key.' },
  'key-invalid': {
    cause: 'A key is not Ed25519, or its dates are malformed.',
    remedy: 'Make one with `gatewright key`.',
  },
  'key-not-yet-valid': {
    cause: "The signer's key is before its `validFrom`.",
    remedy: 'Wait, or sign with a current key.',
  },
  'key-purpose-denied': {
    cause: "The signer's key may not sign this kind of record.",
    remedy: 'Add the purpose in the `trustRoot`, or use another key.',
  },
  'key-revoked': { cause: "The signer's key is revoked.", remedy: 'Sign again with a current key.' },
  'key-unknown': {
    cause: "The signer's key is not trusted.",
    remedy: 'Add its entry from `gatewright key` to the `trustRoot`.',
  },
  'not-a-record': { cause: 'An unsigned offline report was passed as a record.', remedy: 'Use `evaluate_gates`.' },
  'nothing-to-approve': { cause: 'The report holds nothing that a person can approve.', remedy: 'Fix what failed.' },
  'payload-digest-mismatch': {
    cause: "A record's content differs from the digest that its statement names.",
    remedy: 'Get an unaltered copy.',
  },
  'policy-differs': {
    cause: "A record was made under other rules, or against another baseline or plan, than today's.",
    remedy: "Make it again under today's policy.",
  },
  'record-kind-mismatch': {
    cause: 'A record is of another kind than the argument needs.',
    remedy: 'Pass the right record.',
  },
  'record-not-found': {
    cause: 'The store has nothing with that digest.',
    remedy: 'Export the record where it was made, and pass the file.',
  },
  'release-digest-mismatch': {
    cause: 'An unsigned release record does not match its digest.',
    remedy: 'Get an unaltered copy. Version 1 may need `allowLegacyDigest`.',
  },
  'report-reevaluation-mismatch': {
    cause: 'A record does not follow from its own inputs, or leaves out what the checkout shows.',
    remedy: 'Do not trust it. Evaluate again.',
  },
  'report-upgrades-component': {
    cause: "A record's decision is better than its parts allow.",
    remedy: 'Do not trust it. Make it again.',
  },
  'reviewer-key-needed': {
    cause: "The policy names reviewers, and the key is a server's.",
    remedy: "Pass a reviewer's key with `--key`.",
  },
  'signature-invalid': { cause: 'A record was changed after it was signed.', remedy: 'Get an unaltered copy.' },
  'source-differs': {
    cause: 'An evaluation is for other source than the checkout has.',
    remedy: 'Check out the same commit, and git-ignore result files.',
  },
  'state-inside-root': {
    cause: 'The store, the key or the hidden tests lie inside the workspace.',
    remedy: 'Move it outside the root.',
  },
  'state-invalid': {
    cause: 'A store is named by a URL of an unknown kind.',
    remedy: 'Give a folder or a `postgres://` URL.',
  },
  'store-corrupt': {
    cause: 'An entry of the store is damaged.',
    remedy: 'Restore the store from a copy, or remove the entry.',
  },
  'store-key-invalid': { cause: 'A name cannot be a key of the store.', remedy: 'Pass a whole digest.' },
  'store-unavailable': {
    cause: 'The store cannot be read or written.',
    remedy: "Check the folder's space and permissions, or the database.",
  },
  'terminal-needed': {
    cause: 'An approval was started where no person can confirm it.',
    remedy: 'Run it in a terminal.',
  },
  'trust-root-invalid': {
    cause: 'A trust root given to the library is malformed.',
    remedy: 'Correct the field that the message names.',
  },
  'workspace-mismatch': {
    cause: 'A record is from another workspace.',
    remedy: 'Fetch the full history, or set `workspaceId` in the policy.',
  },
};
