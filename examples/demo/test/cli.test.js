import assert from 'node:assert/strict';
import test from 'node:test';
import { run } from '../src/cli.js';

test('total adds up each project', () => {
  const log = '2026-03-02 09:00-10:20 website\n2026-03-03 09:00-09:45 website\n';
  const printed = run(['total'], () => log);
  assert.equal(printed, 'website 2:05');
});

test('an unknown command shows the usage', () => {
  assert.throws(() => run(['totl']), /Usage/);
});
