import { cargo } from '../toolchains/cargo.js';
import type { Runner } from './runner.js';
import { program } from './runner.js';

const COMMAND = { argv: ['cargo', 'test', '--workspace', '--no-fail-fast'], stdout: 'reports/cargo-test.txt' };

export const cargoTest: Runner = {
  name: 'cargo',
  toolchain: cargo,
  find: program(/^cargo$/, 'test'),
  testFiles: ['**/tests/**', '**/tests.rs', '**/snapshots/**', '.cargo/**'],
  propose: (project) => (project.has('Cargo.toml') ? { tests: { cargo: COMMAND } } : undefined),
};
