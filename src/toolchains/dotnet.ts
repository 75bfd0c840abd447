import type { Toolchain } from './toolchain.js';

export const dotnet: Toolchain = {
  name: '.NET',
  manifests: [{ file: /\.(cs|fs|vb)proj$/ }],
  litter: () => ['bin/', 'obj/', 'TestResults/'],
  ci: () => ({ install: [], packages: [] }),
};
