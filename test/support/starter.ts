import { mkdirSync, symlinkSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { expect } from 'vitest';
import { parse } from 'yaml';
import { SHOPS } from '../../fixtures/cases/changes.mjs';
import { Project } from './project.js';

export const init = (project, ...flags) =>
  project.cli(['init', ...flags], { shared: ['--root', project.root, '--state', project.state, '--json'] });

/** Runs `init`, and commits its policy after `edit` has seen it. */
export async function withStarter(project, edit = undefined) {
  const { code, stderr } = await init(project);
  expect(code, stderr).toBe(0);
  const policy = parse(project.read('gatewright.yaml'));
  edit?.(policy);
  if (edit) project.write({ 'gatewright.yaml': policy });
  project.commit();
  return project;
}

export const shop = (language = 'node', edit = undefined, files = {}) =>
  withStarter(Project.create({ ...SHOPS[language], 'src/app.js': null, ...files }), edit);

/** Replaces text in a file of the project. */
export function replace(project, path, from, to) {
  expect(project.read(path)).toContain(from);
  return project.write({ [path]: project.read(path).replace(from, () => to) });
}

/** Links a package of ours into the project, with its program. */
export function install(project, name, program = name) {
  for (const path of [`node_modules/${name}`, `node_modules/.bin/${program}`]) {
    mkdirSync(dirname(join(project.root, path)), { recursive: true });
    symlinkSync(resolve(path), join(project.root, path));
  }
  return project;
}
