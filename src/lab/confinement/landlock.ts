import { own } from '../../core/json.js';
import type { Confinement } from './confinement.js';
import launcher from './injected/landlock.pl?raw';

const PRCTL = own({ x64: 157, arm64: 167 }, process.arch);
const DEVICES = ['null', 'zero', 'full', 'tty', 'ptmx', 'pts', 'shm'].map((name) => `/dev/${name}`);

/** Node cannot make the system calls. Perl can, and most Linux systems have it. */
export const landlock: Confinement = {
  level: 'landlock',
  program: 'perl',
  isPossible: process.platform === 'linux' && PRCTL !== undefined,
  closesNetwork: false,
  refusal: /permission denied/i,
  args: ({ writable }) => ['-e', launcher, '--', String(PRCTL), ...DEVICES, ...writable, '--'],
};
