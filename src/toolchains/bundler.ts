import type { Toolchain } from './toolchain.js';

export const bundler: Toolchain = {
  name: 'Bundler',
  manifests: [{ file: /^Gemfile$/ }],
  installs: { vendor: ['bundle'] },
  homes: { RBENV_ROOT: '.rbenv' },
  ci: () => ({ install: ['bundle install'], packages: ['ruby-bundler'] }),
};
