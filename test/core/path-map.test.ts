import fc from 'fast-check';
import { expect, test } from 'vitest';
import { PathMap } from '../../src/core/files/path-map.js';

test('a PathMap answers as a Map does, whatever the order of its paths and of the questions', () => {
  const paths = fc.array(fc.string({ unit: fc.constantFrom('a', 'b', '/', '.', '\uf7e9', '😀'), maxLength: 3 }));
  fc.assert(
    fc.property(paths, paths, (given, asked) => {
      const expected = new Map(given.map((path, at) => [path, at]));
      const map = PathMap.from(given, (at) => at);
      expect([...map]).toEqual([...expected.keys()].sort().map((path) => [path, expected.get(path)]));
      for (const path of [...asked, ...map.paths]) {
        expect(map.get(path)).toBe(expected.get(path));
        expect(map.startingWith(path)).toEqual(map.paths.filter((other) => other.startsWith(path)));
      }
    }),
    { seed: 14 },
  );
});
