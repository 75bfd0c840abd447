import { crc32, inflateRawSync } from 'node:zlib';
import { Decompress } from 'fzstd';
import { fromBufferPromise, type Entry as ZipEntry } from 'yauzl';
import { GatewrightError, refuse } from '../../core/errors.js';
import { formatBytes, LIMITS } from '../../core/limits.js';
import { quote } from '../../core/text.js';
import { malformed } from '../result-file.js';

/** Throws past `most` bytes. A member may have several frames. */
function unzstd(packed: Buffer, most: number): Buffer {
  const pieces: Uint8Array[] = [];
  let size = 0;
  new Decompress((piece) => {
    size += piece.length;
    if (size > most) throw new RangeError('The member is larger than it says.');
    pieces.push(piece);
  }).push(packed, true);
  return Buffer.concat(pieces);
}

/** By their numbers in the zip specification, section 4.4.5. */
const METHODS: Record<number, (packed: Buffer, most: number) => Buffer> = {
  0: (packed) => packed,
  8: (packed, most) => inflateRawSync(packed, { maxOutputLength: most + 1 }),
  93: unzstd,
};

/** Small archives may expand this far whatever their ratio. */
const ALWAYS_ALLOWED = 64 * 1024 * 1024;

/** The members of a zip file that are wanted, one at a time. Of two with one name, the later stands. */
export async function* membersOf(
  archive: Buffer,
  name: string,
  isWanted: (member: string) => boolean,
): AsyncGenerator<[member: string, bytes: Buffer]> {
  try {
    const zip = await fromBufferPromise(archive, { lazyEntries: true });
    const entries = new Map<string, ZipEntry>();
    for await (const entry of zip.eachEntry()) if (isWanted(entry.fileName)) entries.set(entry.fileName, entry);
    const sizes = [...entries.values()].map(({ uncompressedSize }) => uncompressedSize);
    const total = sizes.reduce((sum, size) => sum + size, 0);
    if (
      total > Math.max(ALWAYS_ALLOWED, archive.length * LIMITS.archiveExpansion) ||
      sizes.some((size) => size > LIMITS.jsonFileBytes)
    )
      refuse(
        'too-large',
        `${name} would expand more than ${LIMITS.archiveExpansion} times, or has a member over ${formatBytes(LIMITS.jsonFileBytes)}.`,
      );
    for (const [member, entry] of entries) {
      const unpack =
        METHODS[entry.compressionMethod] ??
        malformed(name, `${quote(member)} is compressed by neither deflate nor zstd.`);
      const { fileDataStart } = await zip.readLocalFileHeaderPromise(entry, { minimal: true });
      const bytes = unpack(
        archive.subarray(fileDataStart, fileDataStart + entry.compressedSize),
        entry.uncompressedSize,
      );
      if (crc32(bytes) !== entry.crc32) malformed(name, `${quote(member)} is damaged.`);
      yield [member, bytes];
    }
  } catch (error) {
    if (error instanceof GatewrightError) throw error;
    malformed(name, 'this zip file is damaged or cut off.');
  }
}
