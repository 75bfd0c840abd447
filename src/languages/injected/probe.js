// Appended to the file that has a probe in it. It must run under any module system, so it imports nothing.
export function gatewrightProbe(value, notesFile) {
  let altered = false;

  function wrong(right, depth) {
    const type = typeof right;
    if (['number', 'bigint', 'string', 'boolean'].includes(type) || (Array.isArray(right) && right.length > 0)) {
      altered = true;
      if (type === 'number') return Number.isFinite(right) ? right + 1 + Math.floor(Math.abs(right) / 2) : 0;
      if (type === 'bigint') return ~right;
      if (type === 'string') return `~${right}`;
      return type === 'boolean' ? !right : right.slice(0, -1);
    }
    if (depth > 1 || type !== 'object' || right === null) return right;
    if (Object.getPrototypeOf(Object.getPrototypeOf(right) || Object.prototype) !== null) return right;
    const copy = {};
    for (const key of Object.keys(right)) copy[key] = wrong(right[key], depth + 1);
    return altered ? copy : right;
  }

  function noted(right) {
    const result = wrong(right, 0);
    const note = altered ? 'a' : 'u';
    if (!gatewrightProbe[note]) globalThis.process?.getBuiltinModule?.('fs').appendFileSync(notesFile, note);
    gatewrightProbe[note] = true;
    return result;
  }

  return value instanceof Promise ? value.then(noted) : noted(value);
}
