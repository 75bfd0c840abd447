import lock from '../../gate-packs/lock.json' with { type: 'json' };
import superseded from '../../gate-packs/superseded.json' with { type: 'json' };
import { own } from '../core/json.js';

/** The names of the first release are reserved. Whatever ships later yields to a user's thing of the same name. */
export const FIRST_RELEASE = 1;

const LOCK: Readonly<Record<string, { since: number }>> = lock;
/** By a pack's id, the id of the better pack that took its place. */
const SUCCESSORS: Readonly<Record<string, string>> = superseded;

/** The release that first shipped a pack. A user's pack ranks with the first, so that no later one displaces it. */
export const releaseOf = (id: string): number => own(LOCK, id)?.since ?? FIRST_RELEASE;

export const successorOf = (id: string): string | undefined => own(SUCCESSORS, id);

export const predecessorsOf = (id: string): string[] =>
  Object.keys(SUCCESSORS).filter((older) => SUCCESSORS[older] === id);

/** The pack that a new policy should name in place of this one, which is itself if nothing supersedes it. */
export function newestOf(id: string): string {
  const successor = successorOf(id);
  return successor === undefined ? id : newestOf(successor);
}

export const isShipped = (id: string): boolean => Object.hasOwn(LOCK, id);
