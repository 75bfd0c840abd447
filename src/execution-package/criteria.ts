import { quote } from '../core/text.js';

const PLACEHOLDER =
  /^\W*(tbd|tbc|todo|n\/a|none|(it )?should (work|be (good|fast|better))( well| correctly| properly)?)?\W*$/i;

export const isPlaceholder = (criterion: string): boolean =>
  /^[ -~]{0,40}$/.test(criterion) && PLACEHOLDER.test(criterion);

/** Words that name no input, output or amount. A criterion made of nothing else is true of any work that its author likes. */
const EMPTY_WORDS = new Set(
  `a all an and app are as be behave behaves better bug bugs clean code complete completed correct correctly done easy
  efficient enough everything expected fast faster feature fine finished fixed friendly function functional functions good great
  implemented improved intended intuitive is issues it its just look looks must nice no now ok okay perfectly problems properly quality quickly
  ready reliable right robust s secure shall should smoothly system task that the then thing things this to use user very well when will work working works`.split(
    /\s+/,
  ),
);

const saysNothing = (criterion: string): boolean =>
  criterion
    .toLowerCase()
    .match(/[\p{L}\p{N}]+/gu)
    ?.every((word) => EMPTY_WORDS.has(word)) ?? true;

interface WithCriteria {
  requirements?: { requirementId: string; acceptanceCriteria: string | string[] }[] | undefined;
  tasks?: { taskId: string; doneCriteria?: string | string[] | undefined }[] | undefined;
}

export function criterionWarnings({ requirements = [], tasks = [] }: WithCriteria): string[] {
  const owned = [
    ...requirements.map(({ requirementId, acceptanceCriteria }) => ({
      owner: requirementId,
      criteria: acceptanceCriteria,
    })),
    ...tasks.map(({ taskId, doneCriteria = [] }) => ({ owner: taskId, criteria: doneCriteria })),
  ];
  const vague = owned.flatMap(({ owner, criteria }) =>
    [criteria]
      .flat()
      .filter(saysNothing)
      .map((one) => `${quote(one)} in ${quote(owner)}`),
  );
  return vague.length > 0
    ? [
        `Nothing could check the criterion ${vague.slice(0, 5).join(', or ')}. Say what goes in, and what must come out.`,
      ]
    : [];
}
