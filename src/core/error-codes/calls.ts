export const CALL_ERRORS = {
  'ci-event-unknown': {
    cause: '`gatewright ci` ran outside a job, or on an event that names no target branch.',
    remedy: 'Run it on a pull request, a merge request or a merge queue, or pass `--trusted-ref`.',
  },
  'host-unavailable': {
    cause: 'The reviews of a pull request could not be read, so none of them counts.',
    remedy: 'Give the job the permission `pull-requests: read`, and run it again.',
  },
  'arguments-invalid': {
    cause: 'An argument or flag is unknown, missing, of the wrong type, or at odds with another.',
    remedy: 'Correct the one that the message names.',
  },
  busy: { cause: 'Too many calls or requests are already in progress.', remedy: 'Try again when they have ended.' },
  cancelled: { cause: 'The caller cancelled the call.', remedy: 'Call again.' },
  'document-invalid': {
    cause: 'A document is not valid JSON or YAML.',
    remedy: 'Correct it at the line that the message gives.',
  },
  'encoding-invalid': { cause: 'A file is not UTF-8 text.', remedy: 'Save it as UTF-8.' },
  'file-not-found': { cause: 'A path or glob names no file.', remedy: 'Produce the file, or correct the path.' },
  'file-not-written': {
    cause: "The QA gate's launcher could not be written.",
    remedy: 'Name a new file in a folder that you may write to.',
  },
  'forbidden-key': { cause: 'A document has a key such as `__proto__`.', remedy: 'Rename the key.' },
  'git-failed': {
    cause: 'git is missing, or cannot read the repository or one of its objects.',
    remedy: 'Make `git status` work in the workspace, and fetch what a partial clone lacks.',
  },
  'internal-error': {
    cause: 'Gatewright failed unexpectedly, and gave no verdict.',
    remedy: 'Set `GATEWRIGHT_DEBUG=1` to see the cause, and report it.',
  },
  'kind-unknown': { cause: 'A document is of no kind that `validate` knows.', remedy: 'Check its `kind` or `format`.' },
  'not-a-file': {
    cause: 'A path names a folder, a link or a device where a regular file is needed.',
    remedy: 'Name the file itself, or use a glob.',
  },
  'not-found': {
    cause: 'An HTTP request went to another path than `/mcp`.',
    remedy: 'Use the URL that the server printed.',
  },
  'path-outside-root': {
    cause: 'A path leads outside the workspace or into `.git`.',
    remedy: 'Put the file inside the workspace.',
  },
  'path-unreadable': {
    cause: 'A file or folder that must be judged cannot be read by this user.',
    remedy: 'Make it readable, or remove it.',
  },
  'output-failed': {
    cause: 'The result could not be written, as to a full disk or a closed pipe.',
    remedy: 'Make room, or read all of the output. A record that was made is in the store.',
  },
  'workspace-unknown': {
    cause: "`workspace` is not a worktree of the root's repository.",
    remedy: 'Name one that `git worktree list` shows.',
  },
  'port-unavailable': { cause: 'The HTTP port cannot be used.', remedy: 'Choose another with `--port`.' },
  'token-needed': {
    cause: "An HTTP request lacks the server's bearer token, or the token's file cannot be used.",
    remedy: 'Send the token that the server named when it started.',
  },
  'resource-unknown': { cause: 'No resource has that URI.', remedy: 'List the resources.' },
  'root-invalid': {
    cause: "`--root` is not a folder, or the QA gate's `--repo` is not the root of a work tree.",
    remedy: "Name the workspace's folder.",
  },
  'too-deep': { cause: 'A document is nested past the limit.', remedy: 'Flatten it.' },
  'too-large': {
    cause: 'An input is past one of the limits.',
    remedy: 'Split it or sample it; the message gives the limit.',
  },
  'write-failed': { cause: '`init` could not write a file.', remedy: 'Run it in a folder that you may write to.' },
};
