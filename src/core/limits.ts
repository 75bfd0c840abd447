const KiB = 1024;
const MiB = 1024 * KiB;

/** Every size limit. docs/limits.md states them, and a test keeps that page complete. */
export const LIMITS = {
  documentBytes: 32 * MiB,
  yamlBytes: 2 * MiB,
  packBytes: 256 * KiB,
  recordBytes: 96 * MiB,
  depth: 64,
  values: 4_000_000,
  yamlAliases: 100,
  evidenceFiles: 10_000,
  streamedFileBytes: 4096 * MiB,
  jsonFileBytes: 256 * MiB,
  archiveBytes: 1024 * MiB,
  archiveExpansion: 500,
  lineBytes: 32 * MiB,
  xmlDepth: 2_000,
  items: 10_000_000,
  idLength: 4_096,
  slices: 2_000,
  providerRecords: 1_000_000,
  bundleRecords: 50_000,
  bundleMemoryBytes: 128 * MiB,
  bundleOutputBytes: MiB,
  bundleSeconds: 5,
  bootstrapDraws: 2_000_000_000,
  workspaceFiles: 1_000_000,
  tasks: 50_000,
  childOutputBytes: 64 * KiB,
  capturedOutputBytes: 16 * MiB,
  replyBytes: 7_800,
  httpBodyBytes: 4 * MiB,
  httpRequests: 64,
} as const;

export function formatBytes(bytes: number): string {
  return bytes >= MiB ? `${bytes / MiB} MiB` : `${bytes / KiB} KiB`;
}
