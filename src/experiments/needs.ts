import { quote, quoteSome } from '../core/text.js';
import type { Grants } from '../policy/grants.js';

/** Something that a trial's failures show it to have been denied. */
export interface Need {
  /** The key of the policy that grants it. */
  kind: Exclude<keyof Grants, 'variables'>;
  refused: string;
  /** The value for that key, unless nothing may grant it. */
  grant: string | undefined;
  /** It was only not found, in the trial's own home. */
  isRead?: true;
}

export interface Denied {
  needs: readonly Need[];
  /** The tests that failed on such a refusal, and on no assertion. That says nothing of the code. */
  stopped: readonly string[];
  /** The variables that it did not get, since they look like secrets. */
  withheld: readonly string[];
}

function describe({ kind, refused, grant, isRead }: Need): string {
  if (kind === 'network')
    return "A test could not connect, since a trial is kept off the host's network. A person can set evidence.tests.grant.network to true.";
  const what = isRead
    ? `A trial has a home of its own, without ${quote(refused)}.`
    : `Confinement refused ${kind === 'paths' ? 'a write to' : 'a connection to'} ${quote(refused)}.`;
  return grant
    ? `${what} A person can list ${quote(grant)} under evidence.tests.grant.${kind}.`
    : `${what} No policy can grant that, so have the test write below its own folder, $HOME or $TMPDIR.`;
}

/** What a trial was denied, and which grant would mend each, a sentence or two apiece. */
export const describeDenied = ({ needs, withheld }: Pick<Denied, 'needs' | 'withheld'>): string[] => [
  ...[...new Map(needs.map((need) => [need.grant ?? need.refused, need])).values()].slice(0, 3).map(describe),
  ...(withheld.length > 0 && needs.length === 0
    ? [
        `This trial did not get ${quoteSome(withheld)}. If the tests need such a secret, a person can list it under evidence.tests.grant.variables.`,
      ]
    : []),
];
