import { describe } from 'vitest';
import { judgeLive } from '../support/live-cases.js';

describe('the shop in JavaScript, under the starter policy', () => judgeLive('node'));
