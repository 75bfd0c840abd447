import { sortedSet } from '../../core/order.js';

/** The settings of git that say how a checkout differs from its commit. */
export interface GitConfig {
  ignoreCase: boolean;
  /** Line endings are converted in files that have no attribute for it. */
  autocrlf: boolean;
  symlinks: boolean;
  fileMode: boolean;
  sparse: boolean;
  remotes: string[];
  /** The remote that a local branch tracks. */
  remoteOf(branch: string): string | undefined;
  /** The filters that have a program to clean files. */
  filters: string[];
  userName: string | undefined;
}

/** From `git config -z --list`. A key without a value is true, and the last value of a key stands. */
export function parseConfig(listing: string): GitConfig {
  const values = new Map(
    listing.split('\0').map((entry) => {
      const [key = '', ...lines] = entry.split('\n');
      return [key, lines.length > 0 ? lines.join('\n') : 'true'];
    }),
  );
  const isOn = (key: string, unset: boolean) => {
    const value = values.get(key);
    return value === undefined ? unset : !/^(false|no|off|0+|)$/i.test(value);
  };
  const sections = (pattern: RegExp) =>
    sortedSet([...values].flatMap(([key, value]) => (value && pattern.exec(key)?.[1]) || []));
  return {
    ignoreCase: isOn('core.ignorecase', false),
    autocrlf: isOn('core.autocrlf', false),
    symlinks: isOn('core.symlinks', true),
    fileMode: isOn('core.filemode', true),
    sparse: isOn('core.sparsecheckout', false),
    userName: values.get('user.name'),
    remotes: sections(/^remote\.(.+)\.url$/),
    remoteOf: (branch) => values.get(`branch.${branch}.remote`),
    filters: sections(/^filter\.(.+)\.(?:clean|process)$/),
  };
}
