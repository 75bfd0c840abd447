const KiB = 1024;
const MiB = 1024 * KiB;

/** Every size limit. Their comments are the rows of the table in docs/codes.md. */
export const LIMITS = {
  /** A JSON document. */
  documentBytes: 32 * MiB,
  /** A YAML document. */
  yamlBytes: 2 * MiB,
  /** A pack, manifest or provider module. */
  packBytes: 256 * KiB,
  /** A signed record. */
  recordBytes: 96 * MiB,
  /** Nesting in a document. */
  depth: 64,
  /** Values in a document. */
  values: 4_000_000,
  /** YAML aliases, and expansions of one. */
  yamlAliases: 100,
  /** Result files in a call. */
  evidenceFiles: 10_000,
  /** A streamed result file (XML, LCOV, JSONL, CSV). */
  streamedFileBytes: 4096 * MiB,
  /** A result file that is one JSON value. */
  jsonFileBytes: 256 * MiB,
  /** An Inspect `.eval` archive. */
  archiveBytes: 1024 * MiB,
  /** How many times its own size such an archive may expand to. */
  archiveExpansion: 500,
  /** A line or CSV row. */
  lineBytes: 32 * MiB,
  /** XML nesting. */
  xmlDepth: 2_000,
  /** Tests or eval items. */
  items: 10_000_000,
  /** Characters in the id of an item, cluster or record; a test's name is shortened instead. */
  idLength: 4_096,
  /** Slices. */
  slices: 2_000,
  /** Rows for a record provider. */
  providerRecords: 1_000_000,
  /** Records for a bundle provider. */
  bundleRecords: 50_000,
  /** Memory for a bundle provider. */
  bundleMemoryBytes: 128 * MiB,
  /** Output of a bundle provider. */
  bundleOutputBytes: MiB,
  /** Seconds for a bundle provider. */
  bundleSeconds: 5,
  /** Bootstrap draws (values times resamples); beyond it the gate holds. */
  bootstrapDraws: 2_000_000_000,
  /** Files visited in a walk of the workspace. */
  workspaceFiles: 1_000_000,
  /** Tasks, or requirements, in a package. */
  tasks: 50_000,
  /** The end of a command's output that is kept, for each stream. */
  childOutputBytes: 64 * KiB,
  /** Output of an evaluator, or of a qualification command. */
  capturedOutputBytes: 16 * MiB,
  /** A tool's reply, in each form; lists are cut to fit. */
  replyBytes: 7_800,
  /** An HTTP request body. */
  httpBodyBytes: 4 * MiB,
  /** HTTP requests in progress. */
  httpRequests: 64,
} as const;

export function formatBytes(bytes: number): string {
  return bytes >= MiB ? `${bytes / MiB} MiB` : `${bytes / KiB} KiB`;
}
