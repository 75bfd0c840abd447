// What a path says of a file, whatever the policy.

const CODE =
  /\.([cm]?[jt]sx?|vue|svelte|astro|pyi?|go|rs|java|kts?|scala|groovy|rb|php|cs|fs|vb|swift|mm?|c|cc|cpp|cxx|h|hh|hpp|dart|exs?|erl|lua|jl|r|sh|zig|sol|pl|hs|ml|clj)$/i;

const NAMED_AS_TEST =
  /[._-](test|spec|test-d)\.\w+$|(^|\/)test-[^/]*$|(^|\/)(test_[^/]*|tests|conftest)\.(py|rb|rs|c|cc|cpp)$|Tests?\.(java|kt|scala|groovy|cs|fs|vb|php|swift)$/;

export const isCode = (path: string): boolean => CODE.test(path);

export const isTypesOnly = (path: string): boolean => /\.d\.[cm]?ts$|\.pyi$/.test(path);

/** A runner would look for tests in a file of this name. */
export const isNamedAsTest = (path: string): boolean => NAMED_AS_TEST.test(path);

/** A test, or what lies among tests. */
export const isAmongTests = (path: string): boolean =>
  isNamedAsTest(path) || /(^|\/)(tests?|__tests__|spec|testdata|fixtures)\/|(^|\/)tests?\.\w+$/.test(path);
