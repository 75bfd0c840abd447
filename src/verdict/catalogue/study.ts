import { quoteSome } from '../../core/text.js';
import { entry } from './entry.js';

export const STUDY_FINDINGS = {
  'holdout-changed': entry<string[]>({
    outcome: 'ROLLBACK',
    cause: 'A held-out file changed after its binding was frozen.',
    remedy: 'Restore them, or start a new study on data that no tool has read.',
    message: (paths) => `Held-out files changed after the freeze: ${quoteSome(paths)}.`,
  }),
  'not-preregistered': entry({
    outcome: 'HOLD',
    cause: 'The policy has `preregistration: required`, and the evidence was read before the binding was frozen.',
    remedy: 'Call resolve_binding, then produce new results, then evaluate with that binding.',
    message: () => 'The policy requires a binding that was frozen before its evidence was first read.',
  }),
  'attempts-exhausted': entry<number>({
    outcome: 'HOLD',
    approvable: true,
    cause: 'Under `retries: spend-alpha`, earlier attempts have used up the error rate.',
    remedy: 'Stop retrying, and ask a person to judge this result.',
    message: (attempt) => `This is attempt ${attempt}, and the error rate allowed for this change is used up.`,
  }),
  'slice-unlisted': entry<string[]>({
    outcome: 'HOLD',
    cause: 'Some data lies in a slice that the binding does not list, where no gate would see it.',
    remedy: 'Resolve a binding that lists them, or evaluate with packs.',
    message: (slices) => `The data has slices that the binding does not list: ${quoteSome(slices)}.`,
  }),
  'rows-without-ids': entry<string>({
    outcome: 'HOLD',
    cause: 'A statistical floor was given rows that have no ids.',
    remedy: 'Give every row an id.',
    message: (gateId) =>
      `Rows without ids cannot meet the floor gate "${gateId}", since copies would count as new items.`,
  }),
};
