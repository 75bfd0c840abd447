import type { Project } from '../core/files/project.js';
import type { Command } from '../policy/policy.js';
import type { Toolchain } from './toolchain.js';

/** One test command in the project's bundle, and without that for a machine where the gems are installed in another way. */
export function bundled(
  project: Project,
  name: string,
  command: Command,
): Record<'tests' | 'fallbacks', Record<string, Command>> {
  return project.has('Gemfile')
    ? { tests: { [name]: { ...command, argv: ['bundle', 'exec', ...command.argv] } }, fallbacks: { [name]: command } }
    : { tests: { [name]: command }, fallbacks: {} };
}

export const bundler: Toolchain = {
  name: 'Bundler',
  manifests: [{ file: /^Gemfile$/ }],
  installs: { vendor: ['bundle'] },
  homes: { RBENV_ROOT: '.rbenv', BUNDLE_USER_HOME: '.bundle' },
  litter: (project) => ['coverage/', ...(project.paths.includes('Gemfile.lock') ? [] : ['Gemfile.lock'])],
  needed: /^(Gemfile\.lock|\.bundle\/)$/,
  ci: () => ({ install: ['bundle install'], packages: ['ruby-bundler'] }),
};
