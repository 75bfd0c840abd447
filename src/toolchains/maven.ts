import type { Toolchain } from './toolchain.js';

export const maven: Toolchain = {
  name: 'Maven',
  manifests: [{ file: /^pom\.xml$/, isSourceWhole: true }],
  litter: () => ['target/'],
  ci: () => ({ install: [], packages: ['maven'] }),
};
