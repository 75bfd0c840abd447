import type { Toolchain } from './toolchain.js';

export const gradle: Toolchain = {
  name: 'Gradle',
  manifests: [{ file: /^(build|settings)\.gradle(\.kts)?$/ }],
  locks: /(^|\/)libs\.versions\.toml$/,
  homes: { GRADLE_USER_HOME: '.gradle' },
  litter: () => ['build/', '.gradle/'],
  ci: () => ({ install: [], packages: ['default-jdk-headless'] }),
};
