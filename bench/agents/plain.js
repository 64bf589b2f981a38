// The SDK in a loop. It stores nothing, so it is the floor for time and survives no crash.
import Anthropic from '@anthropic-ai/sdk';
import { REQUEST, runTool, TASK } from './common.js';

export default async function work({ url, apiKey, repo }) {
  const client = new Anthropic({ baseURL: url, apiKey });
  const messages = [{ role: 'user', content: TASK }];
  for (;;) {
    const { content } = await client.messages.create({ ...REQUEST, messages });
    const call = content.find(({ type }) => type === 'tool_use');
    if (call.name === 'submit_work') return {};
    const result = {
      type: 'tool_result',
      tool_use_id: call.id,
      content: await runTool(repo, call),
    };
    messages.push({ role: 'assistant', content }, { role: 'user', content: [result] });
  }
}
