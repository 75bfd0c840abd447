import { label } from '../core/text.js';
import { digestOf } from '../integrity/digest.js';
import type { Item } from '../verdict/details.js';
import type { FileDiff, Line } from './file-diff.js';

// Settings that ask less of the code than they did. They come in JSON, TOML, INI and code, so they are read as `key: value`.

const SETTINGS =
  /(^|\/)(tsconfig[^/]*\.json|(jest|vite|vitest|nyc)\.config\.\w+|package\.json|pyproject\.toml|setup\.cfg|(tox|pytest|\.?mypy)\.ini|\.(nycrc|c8rc)[.\w]*|\.coveragerc)$/;

export const holdsStrictness = (path: string): boolean => SETTINGS.test(path);

const THRESHOLD = /^(cov-)?(fail[_-]under|lines|branches|functions|statements)$/;
const STRICT_WHEN_TRUE =
  /^(strict\w*|alwaysStrict|noImplicit\w+|noUn(used|checked)\w+|noFallthrough\w+|exactOptional\w+|checkJs|check-coverage|(disallow|warn)_\w+|check_untyped_defs|no_implicit_\w+)$/;
const STRICT_WHEN_FALSE = /^(ignore_errors|noCheck|allow_untyped_\w+)$/;

interface Setting {
  key: string;
  /** Higher asks more. */
  demand: number;
  line: Line;
}

function settingsIn(lines: readonly Line[]): Setting[] {
  return lines
    .filter(({ text }) => text.length < 2_000 && !/^\s*(\/\/|#|;|\/?\*)/.test(text))
    .flatMap((line) =>
      [...line.text.matchAll(/(\w[\w-]*)["']?(?: *[:=] *| )(true|false|\d+(?:\.\d+)?)\b/gi)].flatMap(
        ([, key = '', value = '']) => {
          const isTrue = Number(/true/i.test(value));
          if (/\d/.test(value)) return THRESHOLD.test(key) ? { key, demand: Number(value), line } : [];
          if (STRICT_WHEN_FALSE.test(key)) return { key, demand: 1 - isTrue, line };
          return STRICT_WHEN_TRUE.test(key) ? { key, demand: isTrue, line } : [];
        },
      ),
    );
}

/** The coverage thresholds and checks of types that a change lowers, switches off or drops. One that moved is none. */
export function loweredSettings(diffs: readonly FileDiff[]): Item[] {
  const files = diffs.filter(({ path }) => holdsStrictness(path));
  const old = files.flatMap(({ path, removed }) => settingsIn(removed).map((setting) => ({ ...setting, path })));
  const now = files.flatMap(({ path, added, before }) =>
    settingsIn(added).map((setting) => ({ ...setting, path, isEdit: before !== '' })),
  );
  const isStrictNow = now.some(({ key, demand }) => key === 'strict' && demand > 0);
  const isKept = ({ key, demand }: Setting) =>
    now.some((one) => one.key === key && one.demand >= demand) || (isStrictNow && !THRESHOLD.test(key));
  const isStillThere = (path: string) => files.some((file) => file.path === path && file.after !== '');
  const lost = old.filter((setting) => setting.demand > 0 && !isKept(setting) && isStillThere(setting.path));
  const off = now.filter(
    ({ key, demand, isEdit }) => isEdit && demand === 0 && !THRESHOLD.test(key) && !old.some((one) => one.key === key),
  );
  const itemOf = ({ path, key, line }: Setting & { path: string }, text: string): Item => ({
    name: path,
    version: digestOf([key, now.filter((one) => one.key === key).map(({ demand }) => demand)]),
    text: `${text}: ${label(line.text.trim(), 200)}`,
  });
  return [
    ...lost.map((setting) => itemOf(setting, 'It no longer asks this much')),
    ...off.map((setting) => itemOf(setting, 'It switches a check off')),
  ];
}
