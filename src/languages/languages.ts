import { go } from './go.js';
import { java } from './java.js';
import { javascript } from './javascript.js';
import type { Language } from './language.js';
import { python } from './python.js';
import { ruby } from './ruby.js';
import { rust } from './rust.js';
import { tsx, typescript } from './typescript.js';

export const LANGUAGES: readonly Language[] = [javascript, typescript, tsx, python, go, java, ruby, rust];

export const languageOf = (path: string): Language | undefined => LANGUAGES.find(({ files }) => files.test(path));
