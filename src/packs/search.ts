import type { GatePack } from './pack.js';

const FILLER = new Set(
  'a an and any are at be by did do doe for from has have how i in is it my of on or our the thi to was we were what with'.split(
    ' ',
  ),
);
const SYNONYMS = new Map([
  ['broke', 'break'],
  ['broken', 'break'],
  ['lint', 'linter'],
  ['llm', 'model'],
  ['coverage', 'cover'],
  ['regress', 'regression'],
  ['slower', 'slow'],
  ['vulnerability', 'vulnerabiliti'],
]);

function stems(text: string): string[] {
  return (text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [])
    .map((word) => (word.length > 3 ? word.replace(/(?<!s)s$/, '').replace(/(?<=...)(ing|ed|e)$/, '') : word))
    .map((stem) => SYNONYMS.get(stem) ?? SYNONYMS.get(`${stem}e`) ?? stem)
    .filter((stem) => !FILLER.has(stem));
}

const indexes = new WeakMap<GatePack, Map<string, number>>();

/** The weight of each word in a pack: most in its id and in the question that opens its description. */
function indexOf(pack: GatePack): Map<string, number> {
  const known = indexes.get(pack);
  if (known) return known;
  const { id, description } = pack.metadata;
  const gates = pack.spec.gates.map((gate) => `${gate.id} ${gate.description ?? ''}`).join(' ');
  const layers = [
    [gates, 1],
    [description, 2],
    [id, 3],
    [description.split(/[.?]/)[0] ?? '', 3],
  ] as const;
  const index = new Map(layers.flatMap(([text, weight]) => stems(text).map((stem) => [stem, weight] as const)));
  indexes.set(pack, index);
  return index;
}

/** The packs that match plain words, best first. A word counts for more the fewer packs have it. */
export function searchPacks(packs: readonly GatePack[], query: string): GatePack[] {
  const words = [...new Set(stems(query))].map((word) => ({
    word,
    rarity: Math.log(1 + packs.length / (1 + packs.filter((pack) => indexOf(pack).has(word)).length)),
  }));
  return packs
    .map((pack) => ({
      pack,
      score: words.reduce((sum, { word, rarity }) => sum + rarity * (indexOf(pack).get(word) ?? 0), 0),
    }))
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score || a.pack.metadata.id.length - b.pack.metadata.id.length)
    .map(({ pack }) => pack);
}
