import type { Confinement } from './confinement.js';

const DEVICES = '(literal "/dev/null") (literal "/dev/tty") (literal "/dev/dtracehelper") (subpath "/dev/fd")';
/** A rule on the local address of outbound traffic would open everything. */
const LOOPBACK_ONLY = `(deny network*)
(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "localhost:*"))`;

/** macOS. Paths go in as parameters, so none can be read as part of the profile. */
export const sandboxExec: Confinement = {
  level: 'sandbox-exec',
  program: 'sandbox-exec',
  isPossible: process.platform === 'darwin',
  closesNetwork: true,
  refusal: /operation not permitted/i,
  args({ writable, sockets, network }) {
    const paths = [...writable, ...sockets];
    const filters = paths.map((_, at) => `(subpath (param "PATH${at}"))`).join(' ');
    const profile = [
      '(version 1) (allow default) (deny file-write*)',
      `(allow file-write* ${DEVICES} ${filters})`,
      ...(network ? [] : [LOOPBACK_ONLY, `(allow network* ${filters})`]),
    ];
    return [...paths.flatMap((path, at) => ['-D', `PATH${at}=${path}`]), '-p', profile.join('\n')];
  },
};
