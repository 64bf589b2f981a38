import { describe, expect, test } from 'vitest';
import { assistant, rawSimulator, text, user } from './support.js';

const HAIKU = 'claude-haiku-5-5';
const OLD_HAIKU = 'claude-haiku-4-5';

const use = (id) => ({ type: 'tool_use', id, name: 'bash', input: {} });
const result = (id, more = {}) => ({
  type: 'tool_result',
  tool_use_id: id,
  content: 'ok',
  ...more,
});
const HELLO = user(text('Hello'));
const SYSTEM = { role: 'system', content: 'Be brief.' };
const after = (...messages) => ({ messages: [HELLO, ...messages] });

const tool = (name = 'bash', schema = {}) => ({
  name,
  input_schema: { type: 'object', ...schema },
});
const strictTool = (properties, name = 'bash') => ({
  ...tool(name, { properties, additionalProperties: false }),
  strict: true,
});
const strict = (property) => ({ tools: [strictTool({ value: property })] });
const many = (count, make) => Array.from({ length: count }, (_, index) => make(`n${index}`));
const parameters = (count, schema) => Object.fromEntries(many(count, (name) => [name, schema]));
const marked = (ttl) => text('Rules', { cache_control: { type: 'ephemeral', ttl } });
const budget = (tokens) => ({ thinking: { type: 'enabled', budget_tokens: tokens } });
const FORCED = { tools: [tool()], tool_choice: { type: 'any' } };

test.each([
  ['temperature', { temperature: 0 }, /temperature/],
  ['no max_tokens', { max_tokens: undefined }, /max_tokens/],
  ['too many max_tokens', { max_tokens: 128_001 }, /max_tokens/],
  ['a thinking budget', budget(1024), /thinking\.type/],
  ['a budget as large as the reply', { model: OLD_HAIKU, ...budget(2000) }, /less than/],
  ['thinking turned off', { thinking: { type: 'disabled' } }, /thinking\.type/],
  [
    'adaptive thinking on an old model',
    { model: OLD_HAIKU, thinking: { type: 'adaptive' } },
    /take/,
  ],
  ['effort on an old model', { model: OLD_HAIKU, output_config: { effort: 'low' } }, /effort/],
  [
    'the highest effort without thinking',
    { model: HAIKU, thinking: { type: 'disabled' }, output_config: { effort: 'max' } },
    /effort of high or below/,
  ],
  ['a forced tool', FORCED, /tool_choice/],
  ['a prefill', after(assistant(text('Well,'))), /prefill/],
  ['a system message before a user message', after(SYSTEM, HELLO), /system message/],
  ['empty text', after(user(text(''))), /must be non-empty/],
  ['blank text', after(user(text(' \n'))), /non-whitespace/],
  ['a blank system prompt', { system: [text(' ')] }, /non-whitespace/],
  ['half a surrogate pair', after(user(text('\ud83d'))), /no low surrogate/],
  [
    'a call without a result',
    after(assistant(use('a'), use('b')), user(result('a'))),
    /without.*b/,
  ],
  ['text before a result', after(assistant(use('a')), user(text('Hi'), result('a'))), /without/],
  ['a result without a call', after(user(result('a'))), /unexpected tool_use_id/],
  ['a repeated call id', after(assistant(use('a'), use('a')), user(result('a'))), /unique/],
  [
    'an error without words',
    after(assistant(use('a')), user(result('a', { is_error: true, content: '' }))),
    /cannot be empty/,
  ],
  [
    'a status beside is_error',
    after(assistant(use('a')), user(result('a', { is_error: true, status: 'failed' }))),
    /not both/,
  ],
  ['a repeated tool name', { tools: [tool(), tool()] }, /unique/],
  ['a space in a tool name', { tools: [tool('run it')] }, /tools\.0\.name/],
  ['a schema that is no object', { tools: [tool('a', { type: 'string' })] }, /must be "object"/],
  ['a union at the top of a schema', { tools: [tool('a', { anyOf: [] })] }, /top level/],
  ['a schema on a built-in tool', { tools: [{ ...tool(), type: 'bash_20250124' }] }, /no input_s/],
  ['strict: an open object', strict({ type: 'object' }), /additionalProperties/],
  ['strict: a numeric bound', strict({ type: 'integer', minimum: 1 }), /"minimum"/],
  ['strict: a string length', strict({ type: 'string', maxLength: 1 }), /"maxLength"/],
  ['strict: two items or more', strict({ type: 'array', minItems: 2 }), /minItems/],
  ['strict: oneOf', strict({ oneOf: [] }), /"oneOf"/],
  ['strict: anyOf beside type', strict({ type: 'string', anyOf: [] }), /beside/],
  ['strict: an unknown format', strict({ type: 'string', format: 'regex' }), /format/],
  ['strict: recursion', strict({ $ref: '#' }), /recursion/],
  ['strict: an outside reference', strict({ $ref: 'other.json' }), /local reference/],
  ['strict: 21 tools', { tools: many(21, (name) => strictTool({}, name)) }, /at most 20/],
  ['strict: 25 optional parameters', { tools: [strictTool(parameters(25, {}))] }, /24 optional/],
  ['strict: 17 unions', { tools: [strictTool(parameters(17, { anyOf: [] }))] }, /16 param/],
  ['five cache markers', { system: many(5, () => marked('5m')) }, /At most 4/],
  ['a long cache after a short one', { system: [marked('5m'), marked('1h')] }, /1h/],
  ['a prompt beyond the window', { model: OLD_HAIKU, system: 'word'.repeat(200_000) }, /too long/],
])('%s is refused', async (_, changes, reason) => {
  const { post, simulator } = await rawSimulator();
  expect(await post(changes)).toMatchObject({
    status: 400,
    error: { type: 'invalid_request_error', message: expect.stringMatching(reason) },
  });
  expect(simulator.refused()).toHaveLength(1);
  expect(simulator.billUsd()).toBe(0);
});

test.each([
  ['a forced tool on haiku', { model: HAIKU, ...FORCED }],
  ['a budget on an old model', { model: OLD_HAIKU, ...budget(1024) }],
  ['a prefill on an old model', { model: OLD_HAIKU, ...after(assistant(text('Well,'))) }],
  ['a system message after a user message', after(SYSTEM)],
  ['results in any order', after(assistant(use('a'), use('b')), user(result('b'), result('a')))],
  ['a bound in a tool that is not strict', { tools: [tool('a', { minProperties: 1 })] }],
  ['a plain strict tool', strict({ type: 'string', format: 'date' })],
  ['a whole surrogate pair', after(user(text('\ud83d\ude00')))],
])('%s is accepted', async (_, changes) => {
  const { post } = await rawSimulator();
  expect(await post(changes)).toMatchObject({ status: 200, stop_reason: 'end_turn' });
});

test('a wrong key, a missing version, an unknown model and a wrong path are refused', async () => {
  const { post } = await rawSimulator();
  const replies = await Promise.all([
    post({}, { headers: { authorization: 'Bearer another' } }),
    post({}, { headers: { 'anthropic-version': '' } }),
    post({ model: 'claude-unknown' }),
    post({}, { path: '/v1/v1/messages' }),
  ]);
  expect(replies.map(({ status }) => status)).toEqual([401, 400, 404, 404]);
});

describe('a conversation with thinking in it', () => {
  const BOUND = /^messages\.\d+\.content\.0: .*bound to a different conversation/;
  const dropThinking = (body, turn) => body.messages[2 * turn - 1].content.shift();

  /** Three turns of the model, each with a thinking block, and then this edit. */
  async function sendEdited(edit) {
    const { post } = await rawSimulator({ script: () => ({ thinking: 'Hm.', text: 'Yes.' }) });
    const body = { system: 'Rules', tools: [tool('a'), tool('b')], messages: [user(text('Hi'))] };
    for (const words of ['One', 'Two', 'Three']) {
      body.messages.push(assistant(...(await post(body)).content), user(text(words)));
    }
    edit(body);
    return post(body);
  }

  test.each([
    ['an earlier message is edited', (body) => body.messages[2].content.push(text('!')), BOUND],
    ['the system prompt changes', (body) => Object.assign(body, { system: 'Other' }), BOUND],
    ['a tool is removed', (body) => body.tools.pop(), BOUND],
    ['a summary replaces early turns', (body) => body.messages.splice(0, 3, HELLO), BOUND],
    ['a middle thinking block is dropped', (body) => dropThinking(body, 2), BOUND],
    [
      'a thought is reworded',
      (body) => Object.assign(body.messages[1].content[0], { thinking: 'No.' }),
      /cannot be modified/,
    ],
    [
      'a signature is forged',
      (body) => Object.assign(body.messages[1].content[0], { signature: 'forged' }),
      /Invalid `signature`/,
    ],
  ])('is refused when %s', async (_, edit, reason) => {
    expect((await sendEdited(edit)).error.message).toMatch(reason);
  });

  test.each([
    ['the oldest thinking is dropped', (body) => dropThinking(body, 1)],
    ['the newest thinking is dropped', (body) => dropThinking(body, 3)],
    ['the model changes', (body) => Object.assign(body, { model: HAIKU })],
    ['the tools change order', (body) => body.tools.reverse()],
    ['a cache marker is added', (body) => Object.assign(body, { system: [marked('5m')] })],
  ])('goes on when %s', async (_, edit) => {
    expect((await sendEdited(edit)).status).toBe(200);
  });
});
