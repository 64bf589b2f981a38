import assert from 'node:assert/strict';
import test from 'node:test';
import { parseEntries } from '../src/entries.js';

test('reads the date, project, note and length of an entry', () => {
  assert.deepEqual(parseEntries('2026-03-02 09:00-10:20 website Rebuild the footer\n'), [
    { date: '2026-03-02', project: 'website', note: 'Rebuild the footer', minutes: 80 },
  ]);
});

test('names the line that is not an entry', () => {
  assert.throws(() => parseEntries('\n2026-03-02 10:00-09:00 website'), /Line 2/);
});
