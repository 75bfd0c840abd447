import { readdirSync, readFileSync } from 'node:fs';

const TERMS = { MIT: /Permission is hereby granted.*/s, ISC: /Permission to use, copy, modify.*/s };

/** From a package's licence files, or else from the end of its README. */
function textIn(folder) {
  const named = (pattern) =>
    readdirSync(folder)
      .filter((file) => pattern.test(file))
      .map((file) => readFileSync(`${folder}/${file}`, 'utf8'))
      .join('\n');
  return named(/^(licen[cs]e|notice)/i) || /^.*Copyright.*\s+Permission is hereby[\s\S]*/m.exec(named(/^readme/i))?.[0];
}

/** The licence texts of the bundled packages. One that only names its licence gets the usual terms, under its author's name. */
export function noticesOf(folders) {
  const packages = folders.map((folder) => ({
    ...JSON.parse(readFileSync(`${folder}/package.json`, 'utf8')),
    text: textIn(folder),
  }));
  const termsOf = (license) =>
    packages.flatMap((one) => (one.license === license && TERMS[license]?.exec(one.text ?? '')?.[0]) || [])[0];
  const notices = new Map();
  for (const { name, license, author, text } of packages) {
    if (!text && !(author && termsOf(license))) throw new Error(`The bundled package ${name} has no licence text.`);
    const notice = text ?? `${license} License\n\nCopyright (c) ${author.name ?? author}\n\n${termsOf(license)}`;
    notices.set(notice, [...(notices.get(notice) ?? []), name]);
  }
  return [...notices].map(([notice, names]) => `${names.join(', ')}\n\n${notice}`).join('\n\n----\n\n');
}
