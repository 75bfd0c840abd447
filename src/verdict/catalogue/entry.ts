import type { Outcome } from '../../core/outcome.js';

type Blocking = Exclude<Outcome, 'PROMOTE'>;

/** All that is fixed about one finding. A released code keeps its name and its meaning. */
export interface Entry<Detail> {
  /** A function where the finding passes on the outcome of another record. */
  outcome: Blocking | ((detail: Detail) => Blocking);
  /** A person can clear it with `gatewright approve`. */
  approvable?: true;
  /** The agent can clear it too, and is asked to first. */
  mendable?: true;
  /** When it is raised, as the manual says it. */
  cause: string;
  remedy: string;
  message(detail: Detail): string;
  /** A remedy for this very case, where one is known. */
  remedyFor?(detail: Detail): string | undefined;
}

export const entry = <Detail = undefined>(fields: Entry<Detail>): Entry<Detail> => fields;

export const ASK_A_PERSON = 'If that is intended, stop and ask a person to approve it; otherwise undo it.';
