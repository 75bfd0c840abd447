import { describe } from 'vitest';
import { judgeChanges } from '../../support/changes.js';

describe('the shop in JavaScript, under the starter policy', () => judgeChanges('node'));
