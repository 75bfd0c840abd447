import { expect, test } from 'vitest';
import { looksSecret, redactorOf } from '../../src/evidence/secrets.js';
import { isStoresPassword } from '../../src/store/open-store.js';
import { withDefaultTls } from '../../src/store/postgres-store.js';

test.each(
  'GITHUB_TOKEN PGPASSWORD AWS_SECRET_ACCESS_KEY AWS_ACCESS_KEY_ID OPENAI_API_KEY DB_PASS MYSQL_PWD SENTRY_DSN SSH_AUTH_SOCK npm_config__authToken API_KEY_PROD PRIVATE_KEY_PEM API_KEYS AUTHORIZATION'.split(
    ' ',
  ),
)('%s looks secret', (name) => expect(looksSecret(name)).toBe(true));

test.each(
  'PATH PWD OLDPWD GIT_AUTHOR_NAME GIT_CONFIG_KEY_0 MAX_TOKENS TOKENIZERS_PARALLELISM KEYBOARD BYPASS'.split(' '),
)('%s does not', (name) => expect(looksSecret(name)).toBe(false));

const TOKEN = 'tok_9f8e7d6c5b4a39281706abcdefgh';
const { text, name } = redactorOf(
  Object.entries({
    API_TOKEN: TOKEN,
    SHORT_TOKEN: 'seven77',
    ODD_SECRET: 'a"b c*(d)e',
    DATABASE_URL: 'postgres://shop:hunter2hunter2@db/shop',
    TLS_KEY: 'first-line-of-it\nsecond-line-of-it',
    CACHE_URL: 'redis://:open%20sesame@cache',
    EDITOR: 'a-long-program',
  }),
  ['from-the-env-file', 'production'],
);

test.each([
  [`got '${TOKEN}'`, "got '[redacted]'"],
  [`'${TOKEN.slice(0, 14)}...${TOKEN.slice(-13)}'`, "'[redacted]...[redacted]'"],
  ['a"b c*(d)e, a\\"b c*(d)e, a%22b+c*%28d%29e', '[redacted], [redacted], [redacted]'],
  [`'${TOKEN.slice(0, 5)}...`, "'[redacted]..."],
  ['open sesame, a&quot;b c*(d)e', '[redacted], [redacted]'],
  ['GET /login?user=ada&password=unknown-to-us&a=1', 'GET /login?user=ada&password=[redacted]&a=1'],
  ['the password hunter2hunter2', 'the password [redacted]'],
  ['https://ada:unknown-to-us@host/', 'https://ada:[redacted]@host/'],
  ['+ second-line-of-it', '+ [redacted]'],
  ['from-the-env-file in production', '[redacted] in [redacted]'],
  ['seven77 a-long-program http://user:pass@host postgres://db/shop'],
])('%s is redacted as it should be', (given, expected = given) => {
  expect(text(given)).toBe(expected);
});

test("a test's name loses secrets, and keeps plain words", () => {
  expect(name(`works in production with ${TOKEN}`)).toBe('works in production with [redacted]');
});

test.each([
  ['postgres://ada@db/shop', true],
  ['postgres://ada:p%40ss@db/shop', true],
  ['postgres://ada:other@db/shop', false],
  ['postgres://db/shop?password=other', false],
])('with the store at %s, PGPASSWORD is its own: %s', (url, isOwn) => {
  expect(isStoresPassword(url, 'p@ss')).toBe(isOwn);
});

test.each([
  ['postgres://ada:localhost@db.example.invalid/shop', undefined, '?sslmode=verify-full'],
  ['postgres://localhost.example.invalid:5432/shop?user=ada', undefined, '&sslmode=verify-full'],
  ['postgres://localhost/shop?host=db.example.invalid', undefined, '&sslmode=verify-full'],
  ['postgres:///shop', 'db.example.invalid', '?sslmode=verify-full'],
  ['postgres://db.example.invalid/shop?sslmode=disable', undefined, ''],
  ['postgres://ada@127.0.0.1:5432/shop', undefined, ''],
  ['postgres://[::1]/shop', undefined, ''],
  ['postgres:///shop?host=/run/postgresql', undefined, ''],
  ['postgres:///shop', undefined, ''],
])('%s, with PGHOST as %s, gains %j', (url, host, more) => {
  expect(withDefaultTls(url, host)).toBe(url + more);
});

test('a secret is found in Base64, wherever it starts, and in hexadecimal', () => {
  const secret = 'hunter2-correct-horse';
  const { text } = redactorOf([['API_TOKEN', secret]]);
  for (const before of ['', 'a:', 'me:', 'user:'])
    expect(text(`Basic ${Buffer.from(before + secret).toString('base64')}`)).toMatch(
      /^Basic .{0,8}\[redacted\].{0,4}$/,
    );
  expect(text(Buffer.from(secret).toString('hex'))).toBe('[redacted]');
});
