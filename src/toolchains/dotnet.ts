import type { Toolchain } from './toolchain.js';

export const dotnet: Toolchain = {
  name: '.NET',
  manifests: [{ file: /\.(cs|fs|vb)proj$/ }],
  homes: { NUGET_PACKAGES: '.nuget/packages' },
  litter: () => ['bin/', 'obj/', 'TestResults/'],
  ci: () => ({ install: [], packages: [] }),
};
