import type { Toolchain } from './toolchain.js';

export const cmake: Toolchain = {
  name: 'CMake',
  manifests: [{ file: /^CMakeLists\.txt$/ }],
  ci: () => ({ install: [], packages: ['cmake', 'g++', 'make'] }),
};
