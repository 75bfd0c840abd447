/** A project that exists only in memory. Values that are not text are written as JSON. */
export const projectOf = (files, ignored = []) => ({
  paths: Object.keys(files).sort(),
  read: (path) => (typeof (files[path] ?? '') === 'string' ? (files[path] ?? '') : JSON.stringify(files[path])),
  has: (path) => Object.keys(files).some((one) => `${one}/`.startsWith(`${path}/`)),
  ignored,
});
