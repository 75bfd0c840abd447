import type { Toolchain } from './toolchain.js';

export const gradle: Toolchain = {
  name: 'Gradle',
  manifests: [{ file: /^(build|settings)\.gradle(\.kts)?$/ }],
  locks: /(^|\/)libs\.versions\.toml$/,
  litter: () => ['build/', '.gradle/'],
  ci: () => ({ install: [], packages: ['default-jdk-headless'] }),
};
