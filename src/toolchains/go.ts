import type { Toolchain } from './toolchain.js';

export const go: Toolchain = {
  name: 'Go',
  manifests: [{ file: /^go\.mod$/, isSourceWhole: true }],
  locks: /(^|\/)go\.(sum|work)$/,
  installs: { vendor: ['modules.txt'] },
  ci: () => ({ install: [], packages: ['golang-go'] }),
};
