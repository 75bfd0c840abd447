const PAGE_BYTES = 6_000;

/** As many rows from `offset` as fit in a reply. */
export function pageOf<Row>(
  all: readonly Row[],
  offset = 0,
  bytes = PAGE_BYTES,
): { rows: Row[]; total: number; nextOffset?: number } {
  const rows: Row[] = [];
  let used = 0;
  for (let at = offset; at < all.length; at++) {
    used += Buffer.byteLength(JSON.stringify(all[at])) + 1;
    if (used > bytes && rows.length > 0) return { rows, total: all.length, nextOffset: at };
    rows.push(...all.slice(at, at + 1));
  }
  return { rows, total: all.length };
}
