import { join } from 'node:path';
import * as z from 'zod';
import { decodeJson } from '../../core/decode.js';
import { refuse } from '../../core/errors.js';
import { installedPath } from '../../core/installed.js';
import { parseAs } from '../../core/schema.js';
import { shellWord } from '../../core/text.js';
import { readBounded, realPath, statOf, writeAtomically } from '../../host/files.js';
import { commitScratchFolder } from '../../host/git/scratch-repository.js';
import { workspaceFile } from '../../host/paths.js';
import { makePrivateFolder, pinFolder, privateFolder } from '../../host/private-folder.js';
import { describeEnding, runProcess } from '../../host/processes/process.js';
import { digestOfBytes, hexOf } from '../../integrity/digest.js';
import { innerPath } from '../../workspace/governance/pack-files.js';

/** Any change to our fixtures, exits or bounds needs a new manifest and a new digest here. */
const MANIFEST_SHA256 = 'afb14411c0f54289f68c6fbdf911cf89e4eac42c0687779c9084bc232f6e8425';
/** The manifest of the original's public kit, which is version 1 too. */
const ORIGINAL_SHA256 = '9741584060f5391e5a79df1022c9cd574c28fdddefc75006b8b6e7ff0e5e36a0';
const MAX_KIT_BYTES = 1024 * 1024;

const files = z
  .array(
    z.strictObject({
      path: innerPath.refine((path) => !/(^|\/)\.git(\/|$)/i.test(path)),
      sha256: z.string(),
      source: innerPath,
    }),
  )
  .max(64);
const fixtureSchema = z.strictObject({
  id: z
    .string()
    .regex(/^[a-z0-9][a-z0-9-]{0,63}$/)
    .refine((id) => id !== 'home' && id !== 'tmp'),
  base: files.min(1),
  candidate: files,
  base_argument: z.enum(['immutable', 'HEAD']),
  envelope: innerPath,
  envelope_sha256: z.string(),
  allow: z.array(z.string()),
  only: z.array(z.string()),
  expect_edits: z.boolean(),
  verifier: z.enum(['content-match', 'fail', 'mutate', 'none']),
  expected_exit: z.int(),
});
const manifestSchema = z.object({
  schema_version: z.literal(1),
  fixtures: z.array(fixtureSchema).min(1).max(64),
  limits: z.object({
    fixture_count: z.int(),
    gate_timeout_seconds: z.number().positive().max(10),
    gate_stdout_bytes: z.int().min(1).max(8192),
    gate_stderr_bytes: z.int().min(1).max(8192),
  }),
});

type Fixture = z.infer<typeof fixtureSchema>;
type Kit = z.infer<typeof manifestSchema> & { version: 'v1' | 'custom'; content(source: string): Buffer };

function loadKit(folder: string | undefined): Kit {
  const root = realPath(folder ?? installedPath('conformance', 'v1'));
  const read = (path: string) => readBounded(workspaceFile(root, path).absolute, path, MAX_KIT_BYTES);
  const bytes = read('manifest.json');
  const digest = hexOf(digestOfBytes(bytes));
  if (folder === undefined && digest !== MANIFEST_SHA256)
    refuse('kit-invalid', 'The shipped manifest does not have its pinned digest.');
  const manifest = parseAs(manifestSchema, decodeJson(bytes, 'manifest.json'), 'kit-invalid', 'manifest.json');
  if (manifest.fixtures.length !== manifest.limits.fixture_count)
    refuse('kit-invalid', 'The manifest does not have as many fixtures as it says.');
  const contents = new Map<string, Buffer>();
  for (const { source, sha256 } of manifest.fixtures.flatMap((one) => [
    ...one.base,
    ...one.candidate,
    { source: one.envelope, sha256: one.envelope_sha256 },
  ])) {
    const content = contents.get(source) ?? read(source);
    if (hexOf(digestOfBytes(content)) !== sha256)
      refuse('kit-invalid', 'A fixture does not have the digest that the manifest gives.');
    contents.set(source, content);
  }
  if ([...contents.values()].reduce((sum, { length }) => sum + length, 0) > MAX_KIT_BYTES)
    refuse('kit-invalid', 'The fixtures are larger than 1 MiB.');
  const version = [MANIFEST_SHA256, ORIGINAL_SHA256].includes(digest) ? 'v1' : 'custom';
  return { ...manifest, version, content: (source) => contents.get(source) ?? Buffer.alloc(0) };
}

function verifierFor({ id, verifier, base, candidate }: Fixture, kit: Kit, workspace: string): string[] {
  const subject = base.find(({ path }) => !path.startsWith('.'))?.path ?? '';
  const file = shellWord(join(workspace, id, subject));
  if (verifier !== 'content-match')
    return verifier === 'none'
      ? []
      : ['--verify', verifier === 'fail' ? 'false' : `echo 'appended by the verifier' >> ${file}`];
  const comparisons = [...base, ...candidate]
    .filter(({ path }) => path === subject)
    .map(({ source }, at) => {
      const expected = join(workspace, `${id}.expected-${at}`);
      writeAtomically(expected, kit.content(source), 0o600);
      return `cmp -s ${file} ${shellWord(expected)}`;
    });
  return ['--verify', comparisons.join(' || ')];
}

async function exitOn(
  fixture: Fixture,
  gate: string,
  kit: Kit,
  workspace: string,
  signal: AbortSignal,
): Promise<number | null> {
  const env = {
    HOME: join(workspace, 'home'),
    TMPDIR: join(workspace, 'tmp'),
    LANG: 'C',
    LC_ALL: 'C',
    NO_COLOR: '1',
    PATH: '/usr/bin:/bin',
    GIT_CONFIG_GLOBAL: '/dev/null',
    GIT_CONFIG_NOSYSTEM: '1',
    GIT_TERMINAL_PROMPT: '0',
  };
  const repository = join(workspace, fixture.id);
  const envelope = join(workspace, `${fixture.id}.envelope.json`);
  const lay = (entries: Fixture['base']) => {
    for (const { path, source } of entries) writeAtomically(join(repository, path), kit.content(source), 0o600);
  };
  for (const folder of [env.HOME, env.TMPDIR, repository]) makePrivateFolder(folder);
  lay(fixture.base);
  const commit = await commitScratchFolder(repository, env);
  lay(fixture.candidate);
  writeAtomically(envelope, kit.content(fixture.envelope), 0o600);
  const requireSameRepository = pinFolder(repository);
  const argv = [
    gate,
    '--envelope',
    envelope,
    '--repo',
    repository,
    '--base',
    fixture.base_argument === 'HEAD' ? 'HEAD' : commit,
    ...fixture.allow.flatMap((glob) => ['--allow', glob]),
    ...fixture.only.flatMap((glob) => ['--only', glob]),
    ...(fixture.expect_edits ? ['--expect-edits'] : []),
    ...verifierFor(fixture, kit, workspace),
  ];
  const { gate_timeout_seconds, gate_stdout_bytes, gate_stderr_bytes } = kit.limits;
  const result = await runProcess({
    argv,
    cwd: workspace,
    env,
    signal,
    timeoutMs: gate_timeout_seconds * 1000,
    outputBytes: Math.min(gate_stdout_bytes, gate_stderr_bytes),
    stopOnFlood: true,
  });
  requireSameRepository();
  if (result.ending !== 'exit' && result.ending !== 'signal')
    refuse('gate-bound', `On the fixture ${fixture.id} the gate ${describeEnding(result)}.`);
  return result.exitCode;
}

/** Runs a gate on each fixture in turn, up to its first wrong exit. */
export async function runConformance(
  gatePath: string,
  kitFolder: string | undefined,
  signal: AbortSignal,
): Promise<{ version: string; fixtures: number; miss?: { id: string; expected: number; got: number | null } }> {
  const gate = realPath(gatePath);
  const stats = statOf(gate);
  if (!stats?.isFile() || (stats.mode & 0o111) === 0) refuse('gate-invalid', '--gate is not an executable file.');
  const kit = loadKit(kitFolder);
  const workspace = privateFolder();
  try {
    for (const fixture of kit.fixtures) {
      const got = await exitOn(fixture, gate, kit, workspace.path, signal);
      workspace.requireIntact();
      if (got !== fixture.expected_exit)
        return {
          version: kit.version,
          fixtures: kit.fixtures.length,
          miss: { id: fixture.id, expected: fixture.expected_exit, got },
        };
    }
    return { version: kit.version, fixtures: kit.fixtures.length };
  } finally {
    workspace.remove();
  }
}
