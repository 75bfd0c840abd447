import { parse } from 'smol-toml';
import type { Toolchain } from './toolchain.js';
import { identityIn } from './toolchain.js';

export const cargo: Toolchain = {
  name: 'Cargo',
  manifests: [
    {
      file: /^Cargo\.toml$/,
      isSourceWhole: true,
      parse: (text) => parse(text),
      identity: (document) => identityIn(document.package),
    },
  ],
  homes: { CARGO_HOME: '.cargo', RUSTUP_HOME: '.rustup' },
  // Dependencies are compiled once for all trees, and apart from the workspace's own build.
  variables: ({ builds }) => ({ CARGO_TARGET_DIR: builds }),
  litter: (project) => ['target/', ...(project.has('Cargo.lock') ? [] : ['Cargo.lock'])],
  needed: /^Cargo\.lock$/,
  ci: () => ({ install: [], packages: ['cargo'] }),
};
