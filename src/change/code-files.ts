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

export const isProse = (path: string): boolean =>
  /\.(md|mdx|rst|adoc)$|(^|\/)(README|CHANGES|CHANGELOG|LICEN[CS]E|NOTICE|AUTHORS)(\.txt)?$/i.test(path);

export const isInTestFolder = (path: string): boolean => /^(tests?|__tests__)\//.test(path);

/** Code that is not the product: nobody is asked to test it. */
const NOT_PRODUCT =
  /(?<!(^|\/)(src|lib|app)(\/.*)?)(^|\/)(docs?|examples?|samples?|demos?|playgrounds?|scripts|bench|benchmarks?)\/|(^|\/)(migrations|\.[^/]+)\/|\.(config|min|stories)\.\w+$|(^|\/)(setup|noxfile)\.py$/;

export const isProductPath = (path: string): boolean => !NOT_PRODUCT.test(path);

export const isFixture = (path: string): boolean => /(^|\/)(_*fixtures?_*|testdata)\//.test(path);
