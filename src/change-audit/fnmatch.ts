type Token = '*' | ((character: string) => boolean);

function characterClass(body: readonly string[]): Token {
  const negated = body[0] === '!';
  const members = body.slice(Number(negated));
  const ranges: [string, string][] = [];
  for (let at = 0; at < members.length; at++) {
    const first = members[at] ?? '';
    if (members[at + 1] === '-' && at + 2 < members.length) at += 2;
    ranges.push([first, members[at] ?? '']);
  }
  return (character) => ranges.some(([low, high]) => low <= character && character <= high) !== negated;
}

function tokensOf(pattern: readonly string[]): Token[] {
  const tokens: Token[] = [];
  for (let at = 0; at < pattern.length; at++) {
    const symbol = pattern[at];
    // A `]` straight after `[` or `[!` is a member, not the end.
    const end = symbol === '[' ? pattern.indexOf(']', at + (pattern[at + 1] === '!' ? 3 : 2)) : -1;
    if (end >= 0) {
      tokens.push(characterClass(pattern.slice(at + 1, end)));
      at = end;
    } else tokens.push(symbol === '*' ? '*' : (character) => symbol === '?' || character === symbol);
  }
  return tokens;
}

/** Only the last `*` is ever retried, so no pattern takes more than quadratic time. */
function matchesTokens(tokens: readonly Token[], text: readonly string[]): boolean {
  let token = 0;
  let at = 0;
  let star = -1;
  let resume = 0;
  while (at < text.length) {
    const current = tokens[token];
    if (current === '*') {
      star = token++;
      resume = at;
    } else if (current?.(text[at] ?? '')) {
      token++;
      at++;
    } else if (star >= 0) {
      token = star + 1;
      at = ++resume;
    } else return false;
  }
  return tokens.slice(token).every((rest) => rest === '*');
}

/** Python's fnmatch on whole paths, where `*` also matches `/`. A path also matches itself, brackets and all. */
export function fnmatcher(patterns: readonly string[]): (path: string) => boolean {
  const literal = patterns.map((pattern) => pattern.normalize());
  const compiled = literal.map((pattern) => tokensOf([...pattern]));
  return (path) =>
    patterns.length > 0 &&
    (literal.includes(path.normalize()) || compiled.some((tokens) => matchesTokens(tokens, [...path.normalize()])));
}
