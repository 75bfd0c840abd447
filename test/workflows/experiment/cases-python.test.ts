import { describe } from 'vitest';
import { judgeChanges } from '../../support/changes.js';
import { lacks } from '../../support/processes.js';

describe.skipIf(lacks('python3', '-m', 'pytest', '--version'))('the shop in Python, under the starter policy', () =>
  judgeChanges('py'),
);
