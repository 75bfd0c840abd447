import { realPath } from '../../host/files.js';
import type { Bounds, Confinement } from './confinement.js';

const each = (flag: string, paths: readonly string[]) => [...new Set(paths)].flatMap((path) => [flag, path, path]);

/** The host's /tmp and /run are hidden, since services keep their sockets there. What a trial needs of them comes back. */
const hiddenAmong = (paths: readonly string[]) => paths.flatMap((path) => /^\/tmp\/[^/]+|^\/run\/.+/.exec(path) ?? []);

const argsFor = ({ writable, temporary, needed, sockets, network }: Bounds) => [
  ...['--unshare-pid', '--unshare-ipc', '--die-with-parent', ...(network ? [] : ['--unshare-net'])],
  ...['--ro-bind', '/', '/', '--dev', '/dev', '--proc', '/proc', '--tmpfs', '/run', '--bind', temporary, '/tmp'],
  ...each('--ro-bind-try', hiddenAmong([...needed, ...(network ? [realPath('/etc/resolv.conf')] : [])])),
  ...each('--bind-try', [...writable, ...sockets]),
  '--',
];

export const bubblewrap: Confinement = {
  level: 'bubblewrap',
  program: 'bwrap',
  isPossible: process.platform === 'linux',
  closesNetwork: true,
  refusal: /read-only file system/i,
  args: (bounds) => ['--unshare-user', '--cap-drop', 'ALL', ...argsFor(bounds)],
};

/** In a user namespace, root could not read other owners' private files. A read-only mount stops its writes all the same. */
export const bubblewrapAsRoot: Confinement = {
  ...bubblewrap,
  isPossible: bubblewrap.isPossible && process.getuid?.() === 0,
  args: (bounds) => ['--cap-drop', 'ALL', '--cap-add', 'CAP_DAC_OVERRIDE', ...argsFor(bounds)],
};
