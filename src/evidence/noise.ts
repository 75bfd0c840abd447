// What differs between two runs of the same code. Stored approvals name what is left, so no entry may change.

type Where = 'name' | 'message';

/** A failure's message keeps its times and numbers, since they may be the very values that changed. */
const NOISE: Record<string, Partial<Record<Where, RegExp>>> = {
  place: { message: /(?<=\.[A-Za-z]{1,6}):\d+(:\d+)?/ },
  duration: { message: /\(\d+(\.\d+)? ?m?s\)/ },
  time: { name: /\d{4}-\d\d-\d\d[T _]\d\d[:.-]\d\d[:.-]\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?/ },
  uuid: { name: /\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b/ },
  address: { name: /0x[0-9a-f]{6,}|(?<=@)[0-9a-f]{6,8}\b/, message: /\b0x[0-9a-f]{8,}/ },
  hash: { name: /(?<![0-9a-z])(?:\d{10,}|(?=[a-f]*\d)[0-9a-f]{12,})(?![0-9a-z])/ },
  temporaryPath: { name: /\/(?:tmp|var\/folders)\/[\w./-]+/, message: /\/tmp\/\S+/ },
};

function filterOf(where: Where, flags: string, standIn: string): (text: string) => string {
  const kinds = Object.values(NOISE).flatMap((kind) => kind[where]?.source ?? []);
  const noise = new RegExp(kinds.join('|'), flags);
  return (text) => (/\d|\/tmp\//.test(text) ? text.replace(noise, standIn) : text);
}

export const steadyName = filterOf('name', 'gi', '…');
export const steadyMessage = filterOf('message', 'g', '');
