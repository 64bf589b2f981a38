// The bill for the same 150 steps. The simulator keeps the cache and charges list prices.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { startSimulator } from '../../dist/simulator/server.js';
import { runAgent, SUBMIT } from '../support/agents.js';
import { createRepository } from '../support/repositories.js';
import { SHOP_FILES, SHOP_TURNS } from '../work/shop.js';

const TURNS = [...SHOP_TURNS, { calls: [SUBMIT] }];
const SUMMARY = {
  text: 'The modules so far round to whole cents, and pass their tests. '.repeat(40),
};
const SMALLER_WINDOW_TOKENS = 60_000;

/** The build and the tests fail once and pass once for each module, or the work was not real. */
function assertWorkWasDone(results) {
  const count = (pattern) => results.filter((text) => pattern.test(text)).length;
  const counts = [/error TS2554/, / fail 8/, / pass 120/].map(count);
  assert.deepEqual(counts, [15, 15, 15]);
}

async function bill(agent, repo, context) {
  const results = [];
  function script({ label, step, body }) {
    if (label.role === 'summarize') return SUMMARY;
    results.push(JSON.stringify(body.messages.at(-1)));
    return TURNS[step];
  }
  // No model is this quick, but none takes the five minutes after which the cache would expire.
  const simulator = await startSimulator({ script, keepBodies: false });
  try {
    const { compactions } = await runAgent(agent, simulator, {
      repo: await createRepository(repo, SHOP_FILES),
      context,
    });
    assert.deepEqual(simulator.refused(), []);
    if (!compactions) assertWorkWasDone(results);
    const sum = (pick) => simulator.requests.reduce((total, request) => total + pick(request), 0);
    const promptTokens = sum((request) => request.promptTokens);
    const cachedTokens = sum(({ usage }) => usage.cache_read_input_tokens);
    return { usd: simulator.billUsd(), cachePercent: (100 * cachedTokens) / promptTokens };
  } finally {
    await simulator.close();
  }
}

export default async function measure({ scratch }) {
  const [plain, breakwater, compacting] = await Promise.all([
    bill('plain', join(scratch, 'plain')),
    bill('breakwater', join(scratch, 'breakwater')),
    bill('breakwater', join(scratch, 'compacting'), { windowTokens: SMALLER_WINDOW_TOKENS }),
  ]);
  const cost = { unit: 'USD', beside: { name: 'plain loop', samples: [plain.usd] } };
  return [
    { name: 'Cost of 150 steps', samples: [breakwater.usd], ...cost, atMost: 0.5 },
    { name: 'Cost, in a window of 60,000 tokens', samples: [compacting.usd], ...cost },
    {
      name: 'Prompt tokens read from cache',
      unit: '%',
      samples: [breakwater.cachePercent],
      atLeast: 90,
    },
  ];
}
