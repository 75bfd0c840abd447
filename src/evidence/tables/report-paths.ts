import { posix } from 'node:path';
import type { ProjectFiles } from '../../core/files/project.js';
import { groupBy, sortedSet } from '../../core/order.js';

// A report's paths may come from another machine, start in a source folder, or have a compiler's prefix.

/** What a report says of its own paths. */
export interface PathHints {
  /** The folders that relative paths start from. */
  roots?: readonly string[];
  /** `go`: they are import paths. `jvm`: they are packages, below a source folder that is not named. */
  style?: 'go' | 'jvm';
}

/** For each path, the files of the repository that it may be. Only one with a single file is known. */
export type PathMapper = (paths: readonly string[], hints: PathHints, report: string) => Map<string, string[]>;

const DEPENDENCY =
  /(^|\/)(node_modules|\.yarn|[^/]+\.(zip|jar|egg)|(site|dist)-packages|vendor|_?deps|third[_-]party|external|gems|registry\/src|pkg\/mod|usr\/(local\/)?include)\//;

export const normalisePath = (path: string): string =>
  posix.normalize(
    path
      .trim()
      .replace(/^file:\/\/(\/(?=[A-Za-z]:))?/, '')
      .replaceAll('\\', '/'),
  );

const isRooted = (path: string) => /^(\/|[A-Za-z]:\/)/.test(path);
const tailsOf = (path: string) => path.split('/').map((_, at, parts) => parts.slice(at).join('/'));
/** The folders above a file, nearest first, without the root. */
const foldersAbove = (path: string) =>
  path
    .split('/')
    .slice(1)
    .map((_, at) =>
      path
        .split('/')
        .slice(0, -1 - at)
        .join('/'),
    );

class Repository {
  readonly known: Set<string>;
  readonly #byName: Map<string, string[]>;

  constructor(
    readonly files: ProjectFiles,
    readonly here: string,
  ) {
    this.known = new Set(files.paths);
    this.#byName = groupBy(files.paths, (path) => posix.basename(path));
  }

  endingIn(path: string): string[] {
    return (this.#byName.get(posix.basename(path)) ?? []).filter((file) => file === path || file.endsWith(`/${path}`));
  }

  /** The longest end of a path that is a file here. */
  tailOf(path: string): string | undefined {
    const tail = tailsOf(path).find((one) => this.known.has(one));
    return tail && !DEPENDENCY.test(path.slice(0, -tail.length)) ? tail : undefined;
  }

  inGoModules(paths: readonly string[]): Map<string, string[]> | undefined {
    const modules = this.endingIn('go.mod')
      .map((file) => ({
        folder: posix.dirname(file),
        name: /^\s*module\s+"?([^\s"]+)/m.exec(this.files.read(file))?.[1] ?? '',
      }))
      .sort((a, b) => b.name.length - a.name.length);
    const filesOf = (path: string) =>
      modules
        .filter(({ name }) => path.startsWith(`${name}/`))
        .map(({ folder, name }) => posix.join(folder, path.slice(name.length)))
        .concat(path.startsWith(this.here) ? path.slice(this.here.length) : []);
    return modules.length > 0
      ? new Map(paths.map((path) => [path, filesOf(path).filter((file) => this.known.has(file))]))
      : undefined;
  }

  /** The files that a relative path may be, by where its report lies and what the report says. */
  near(path: string, { roots = [], style }: PathHints, report: string): string[] {
    const inRoot = (root: string) => {
      const whole = posix.join(normalisePath(root), path);
      return whole.startsWith(this.here) ? whole.slice(this.here.length) : this.tailOf(whole);
    };
    const rooted = sortedSet(roots.flatMap((root) => inRoot(root) ?? [])).filter(
      (file) =>
        this.known.has(file) &&
        file.endsWith(posix.basename(path)) &&
        file.length >= path.replace(/^(\.\.\/)+/, '').length,
    );
    if (rooted.length > 0) return rooted;
    // Each package has a report of its own: inside it, or in a folder that is named after it.
    const above = foldersAbove(report);
    const beside = [...above, ...above.flatMap((folder) => tailsOf(folder).slice(1))]
      .map((folder) => posix.join(folder, path))
      .find((file) => this.known.has(file));
    if (beside) return [beside];
    if (this.known.has(path)) return [path];
    // A Kotlin file need not lie in its package's folder.
    const exact = this.endingIn(path);
    const ending = exact.length === 0 && style === 'jvm' && path.endsWith('.kt') ? this.#kotlinFiles(path) : exact;
    const words = new Set(report.split(/\/|\.(?=\w+$)/));
    const narrower = [
      ...above.map((folder) => ending.filter((file) => file.startsWith(`${folder}/`))),
      ending.filter((file) => words.has(posix.basename(file.slice(0, -path.length)))),
    ];
    return narrower.find(({ length }) => length > 0) ?? ending;
  }

  #kotlinFiles(path: string): string[] {
    const declared = `package ${posix.dirname(path).replaceAll('/', '.')}`;
    return this.endingIn(posix.basename(path)).filter((file) =>
      this.files
        .read(file)
        .split(/;?\r?\n/)
        .includes(declared),
    );
  }
}

/**
 * Paths from elsewhere are ours if their end is a file here and they start as most of the report's do. A folder below
 * that start holds someone else's file of the same name.
 */
function byCommonStart(
  paths: readonly string[],
  tailOf: (path: string) => string | undefined,
  certain: { start: string; count: number },
): Map<string, string[]> {
  const found = paths.flatMap((path) => {
    const file = tailOf(path);
    const shared = tailsOf(path).find((tail) => file?.endsWith(tail)) ?? '';
    return file ? [{ path, file, start: path.slice(0, -shared.length) }] : [];
  });
  const votes = new Map([...groupBy(found, ({ start }) => start)].map(([start, { length }]) => [start, length]));
  if (certain.count > 0) votes.set(certain.start, certain.count);
  const starts = [...votes.keys()];
  const outer = starts.filter(
    (start) =>
      !starts.some((other) => other !== start && start.startsWith(other) && (other !== '' || !isRooted(start))),
  );
  const most = Math.max(0, ...outer.map((start) => votes.get(start) ?? 0));
  const ours = found.filter(({ start }) => outer.includes(start) && (votes.get(start) ?? 0) * 2 > most);
  const claims = groupBy(ours, ({ file }) => file);
  // Two machines' reports share many files. Two starts that share their only file may be two files.
  const isContested = ({ file, start }: (typeof found)[number]) =>
    (claims.get(file)?.length ?? 0) > 1 && votes.get(start) === 1;
  return new Map(ours.map((one) => [one.path, isContested(one) ? [one.file, one.path] : [one.file]]));
}

export function repositoryPaths(files: ProjectFiles, workspaceRoot: string): PathMapper {
  let made: Repository | undefined;
  return (paths, hints, report) => {
    made ??= new Repository(files, `${normalisePath(workspaceRoot)}/`);
    const repository = made;
    const { here, known } = repository;
    const inModules = hints.style === 'go' && repository.inGoModules(paths);
    if (inModules) return inModules;
    const mapped = new Map<string, string[]>();
    for (const path of paths) {
      if (path.startsWith(here))
        mapped.set(
          path,
          [path.slice(here.length)].filter((file) => known.has(file)),
        );
      else if (!isRooted(path)) mapped.set(path, repository.near(path, hints, report));
    }
    const direct = [...mapped].filter(([, found]) => found.length > 0).map(([path]) => path);
    const rest = paths.filter((path) => !path.startsWith(here) && !mapped.get(path)?.length);
    const certain = { start: direct.some((path) => path.startsWith(here)) ? here : '', count: direct.length };
    // A package that was built on its own has lost the folders above it.
    const inPackage = (path: string) => {
      const [only, other] =
        tailsOf(path)
          .slice(0, -1)
          .map((tail) => repository.endingIn(tail))
          .find(({ length }) => length > 0) ?? [];
      return other || DEPENDENCY.test(path) ? undefined : only;
    };
    const hasTails = direct.length > 0 || rest.some((path) => repository.tailOf(path));
    return new Map([
      ...mapped,
      ...byCommonStart(rest, hasTails ? (path) => repository.tailOf(path) : inPackage, certain),
    ]);
  };
}
