import { posix } from 'node:path';
import type { Command } from '../policy/policy.js';
import { dotnet } from '../toolchains/dotnet.js';
import { manifestAt } from '../toolchains/toolchains.js';
import type { Runner } from './runner.js';
import { program } from './runner.js';

export const dotnetTest: Runner = {
  name: 'dotnet',
  toolchain: dotnet,
  find: program(/^dotnet$/, 'test'),
  testFiles: ['**/*.runsettings'],
  propose({ paths, read }) {
    const projects = paths.filter((path) => manifestAt(path, [dotnet]));
    if (projects.length === 0) return undefined;
    const ofTests = projects.filter((path) =>
      /Microsoft\.NET\.Test\.Sdk|MSTest\.Sdk|IsTestProject|xunit\.v3|TUnit/.test(read(path)),
    );
    const solution = paths.find((path) => /^[^/]+\.slnx?$/.test(path));
    const targets = solution ? [solution] : ofTests;
    const isPlatform = read('global.json').includes('Microsoft.Testing.Platform');
    // Under one fixed name, each target framework would overwrite the report of the last.
    const command = (target: string): Command => ({
      argv: isPlatform
        ? ['dotnet', 'test', solution ? '--solution' : '--project', target, '--report-trx']
        : ['dotnet', 'test', target, '--logger', 'trx;LogFilePrefix=results'],
      outputs: [posix.join(solution ? '.' : posix.dirname(target), '**/TestResults/*.trx')],
    });
    return {
      tests: Object.fromEntries(
        targets.map((target, at) => [at === 0 ? 'dotnet' : `dotnet-${at + 1}`, command(target)]),
      ),
      namedFiles: ofTests
        .map(posix.dirname)
        .filter((folder) => folder !== '.')
        .map((folder) => `${folder}/**`),
    };
  },
};
