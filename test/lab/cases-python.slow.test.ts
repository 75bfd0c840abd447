import { describe } from 'vitest';
import { judgeLive } from '../support/live-cases.js';
import { lacks } from '../support/processes.js';

describe.skipIf(lacks('python3', '-m', 'pytest', '--version'))('the shop in Python, under the starter policy', () =>
  judgeLive('py'),
);
