import * as z from 'zod';
import { GATE_EXITS } from '../change-audit/findings.js';
import { describeError, refuse } from '../core/errors.js';
import { label, quote } from '../core/text.js';
import { type GateRequest, runQaGate, writeLauncher } from '../workflows/audit/qa-gate.js';
import type { Terminal } from './terminal.js';

const USAGE = `Usage: gatewright-qa-gate --envelope FILE --base COMMIT_ID [--repo DIR] [--allow GLOB]... [--only GLOB]... [--expect-edits]
         [--verify SCRIPT]... [--verify-argv JSON]... [--verify-shell SCRIPT]... [--verify-env NAME]... [--verify-timeout SECONDS]
       gatewright qa-gate --write-launcher FILE

Exits: 0 accepted, 10 scope, 11 untrusted commands, 12 envelope, 13 no edits, 14 verifier, 15 needs a person, 64 usage.

Example:
  gatewright qa-gate --envelope ../claim.json --base "$(git rev-parse HEAD)" --verify-argv '["npm","test"]'
`;
const SHOWN_FINDINGS = 20;
/** Later versions of the original demand these. They are accepted and change nothing. */
const ACKNOWLEDGEMENTS = [
  '--legacy-shell-verification',
  '--acknowledge-verifier-network',
  '--acknowledge-verifier-credential-access',
];

function argvFrom(json: string): string[] {
  try {
    return z.tuple([z.string().min(1)], z.string()).parse(JSON.parse(json));
  } catch {
    return refuse('arguments-invalid', '--verify-argv takes a JSON array of strings.');
  }
}

/** The original takes each value as a separate word, whatever it looks like, which option libraries do not. */
function parseRequest(argv: readonly string[]): GateRequest {
  const request: GateRequest = {
    envelope: '',
    repo: '.',
    base: '',
    allow: [],
    only: [],
    expectEdits: false,
    verifiers: [],
    variables: [],
    timeoutSeconds: 600,
  };
  const script = (inRepository: boolean) => (text: string) =>
    request.verifiers.push({
      argv: ['bash', '-c', text.trim() ? text : refuse('arguments-invalid', 'A verifier must not be blank.')],
      inRepository,
    });
  const variable = (name: string) =>
    request.variables.push(
      /^[A-Za-z_]\w*$/.test(name) ? name : refuse('arguments-invalid', `${quote(name)} is not the name of a variable.`),
    );
  const valued = new Map<string, (value: string) => unknown>([
    ['--envelope', (envelope) => Object.assign(request, { envelope })],
    ['--repo', (repo) => Object.assign(request, { repo })],
    ['--base', (base) => Object.assign(request, { base })],
    ['--allow', (glob) => request.allow.push(glob)],
    ['--only', (glob) => request.only.push(glob)],
    ['--verify', script(false)],
    ['--verify-shell', script(true)],
    ['--verify-argv', (json) => request.verifiers.push({ argv: argvFrom(json), inRepository: true })],
    ['--verify-env', variable],
    ['--verify-credential-env', variable],
    ['--verify-timeout', (seconds) => Object.assign(request, { timeoutSeconds: Number(seconds) })],
  ]);
  for (let at = 0; at < argv.length; at++) {
    const flag = argv[at] ?? '';
    if (flag === '--expect-edits') request.expectEdits = true;
    else if (!ACKNOWLEDGEMENTS.includes(flag)) {
      const take = valued.get(flag) ?? refuse('arguments-invalid', `${quote(flag)} is not a flag of the gate.`);
      take(argv[++at] ?? refuse('arguments-invalid', `${flag} needs a value.`));
    }
  }
  if (!request.envelope || !request.base) refuse('arguments-invalid', '--envelope and --base are required.');
  if (!(request.timeoutSeconds > 0 && request.timeoutSeconds <= 86_400))
    refuse('arguments-invalid', '--verify-timeout takes seconds, up to a day.');
  return request;
}

/** As a subcommand it also has `--help` and `--write-launcher`, which the original would reject. */
export async function runQaGateCli(
  argv: readonly string[],
  { stdout, stderr }: Pick<Terminal, 'stdout' | 'stderr'>,
  asSubcommand = false,
): Promise<number> {
  try {
    if (argv.length === 1 && argv[0] === '--help') {
      stdout.write(USAGE);
      return asSubcommand ? 0 : GATE_EXITS.usage;
    }
    if (asSubcommand && argv.length === 2 && argv[0] === '--write-launcher') {
      writeLauncher(argv[1] ?? '');
      return 0;
    }
    const { exitCode, findings } = await runQaGate(parseRequest(argv));
    for (const { code, path, message } of findings.slice(0, SHOWN_FINDINGS))
      stderr.write(`${code}: ${path === undefined ? '' : `${quote(path)}: `}${label(message, 300)}\n`);
    if (findings.length > SHOWN_FINDINGS) stderr.write(`and ${findings.length - SHOWN_FINDINGS} more\n`);
    if (exitCode === GATE_EXITS.accepted) stderr.write('accepted\n');
    return exitCode;
  } catch (error) {
    stderr.write(`${describeError(error)}\n${USAGE}`);
    return GATE_EXITS.usage;
  }
}
