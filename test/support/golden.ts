import { execFileSync } from 'node:child_process';
import { chmodSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'vitest';
import { Project } from './project.js';

const read = (name) => JSON.parse(readFileSync(`fixtures/formats/v1-golden/${name}.json`, 'utf8'));

/** What programs could rely on in the first release. */
export const RELEASED = read('interface');
export const GOLDEN = Object.fromEntries(
  ['packs', 'trust', 'study', 'floors', 'names', 'qualified'].map((name) => [name, read(name)]),
);

/** The files below a folder, by their paths within it. */
export const filesIn = (folder) =>
  Object.fromEntries(
    readdirSync(folder, { recursive: true })
      .filter((path) => statSync(join(folder, path)).isFile())
      .map((path) => [path, readFileSync(join(folder, path), 'utf8')]),
  );

/** A snapshot records permissions, so they must follow neither the checkout nor the umask. */
export function layFiles(folder, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
    chmodSync(join(folder, path), 0o644);
  }
}

/** A repository whose one commit has the same id wherever it is made. */
export function fixedRepository(files) {
  const project = new Project();
  layFiles(project.root, files);
  const env = { PATH: process.env.PATH };
  for (const role of ['AUTHOR', 'COMMITTER']) {
    env[`GIT_${role}_NAME`] = 'Fixture';
    env[`GIT_${role}_EMAIL`] = 'fixture@example.invalid';
    env[`GIT_${role}_DATE`] = '2026-01-01T00:00:00Z';
  }
  for (const command of ['init -q', 'add -A', 'commit -qm Start'])
    execFileSync('git', command.split(' '), { cwd: project.root, env });
  return project;
}

export function goldenProject({ files, commit, approvals, store }) {
  const project = fixedRepository(files);
  expect(project.git('rev-parse', 'HEAD')).toBe(commit);
  layFiles(project.root, approvals);
  layFiles(project.state, store);
  return project;
}

/** The signed envelope of a record, as its export holds it. */
export const envelopeOf = ({ store }, { kind, digest }) =>
  Object.entries(store).find(([path]) => path.endsWith(`/${kind}/${digest.slice('sha256:'.length)}`))[1];

export const bodyOf = (golden, record) =>
  JSON.parse(String(Buffer.from(JSON.parse(envelopeOf(golden, record)).payload, 'base64'))).predicate;

/** The bodies of all golden records of one kind. */
export const goldenBodies = (kind) =>
  Object.values(GOLDEN).flatMap((golden) =>
    golden.records.filter((record) => record.kind === kind).map((record) => bodyOf(golden, record)),
  );

/** Verifies each record that has a decision or tasks, and expects the answer that the first release gave. */
export async function expectVerifiedAsReleased(agent, golden, nameOf = (record) => record.digest) {
  for (const record of golden.records.filter(({ verifies }) => verifies)) {
    const reply =
      record.kind === 'execution-package'
        ? await agent.call('verify_execution_package', { package: nameOf(record) })
        : await agent.call('verify_report', { report: nameOf(record) });
    expect.soft(reply, record.about).toMatchObject(record.verifies);
  }
}
