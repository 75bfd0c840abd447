import { refuse } from '../../core/errors.js';
import { compute } from '../../host/thread.js';
import { spendsAlpha } from '../../policy/policy.js';
import type { MeanMethod } from '../../stats/bounded-mean.js';
import { HIGHEST_LEVEL, spentLevel } from '../../stats/interval.js';
import { singleSampleSize } from '../../stats/sample-size.js';
import type { Call } from '../../workspace/call.js';
import { openWorkspace } from '../../workspace/workspace.js';

type Numbers = Partial<
  Record<
    'thresholdBps' | 'expectedBps' | 'marginBps' | 'discordantBps' | 'differenceBps' | 'levelBps' | 'attempt',
    number | undefined
  >
>;

export async function planSampleSize(
  {
    thresholdBps,
    expectedBps,
    marginBps,
    discordantBps,
    differenceBps,
    levelBps: nominal = 9500,
    attempt: given,
    method: chosen,
  }: Numbers & { method?: MeanMethod | undefined },
  call: Call,
) {
  const { policy } = await openWorkspace(call.session);
  const method = policy.retries === 'sequential' ? 'mixture' : chosen;
  const spending = given !== undefined || spendsAlpha(policy) || method === 'mixture';
  const attempt = spending ? (given ?? 1) : undefined;
  const levelBps = attempt ? spentLevel(nominal, attempt) : nominal;
  if (levelBps > HIGHEST_LEVEL)
    refuse(
      'attempts-exhausted',
      `Attempt ${attempt} has no error rate left to spend, so it holds for a person at any size.`,
    );
  const single =
    thresholdBps !== undefined &&
    expectedBps !== undefined &&
    (marginBps ?? discordantBps ?? differenceBps) === undefined;
  const paired = marginBps !== undefined && discordantBps !== undefined && (thresholdBps ?? expectedBps) === undefined;
  if (!single && !paired)
    refuse(
      'arguments-invalid',
      'Give thresholdBps and expectedBps for a pass rate, or marginBps and discordantBps for a comparison with a baseline.',
    );
  const plan = single
    ? singleSampleSize({ thresholdBps, expectedBps, levelBps, method })
    : paired &&
      (await compute(
        'pairedSampleSize',
        { marginBps, discordantBps, differenceBps, levelBps, method },
        true,
        call.signal,
      ));
  if (!plan)
    return refuse(
      'unreachable',
      'No supported number of items is enough: the expected result is at, below or too near the limit. More items will not help.',
    );
  return { ...plan, method: method ?? (single ? 'clopper-pearson' : 'tango'), levelBps, attempt };
}
