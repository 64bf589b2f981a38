import { proxyActivities } from '@temporalio/workflow';

const { askModel, useTool } = proxyActivities({ startToCloseTimeout: '1 minute' });

/** Sends only the new messages, so that history grows in a line. A new worker is sent them all. */
export async function agentWorkflow(task) {
  const messages = [{ role: 'user', content: task }];
  for (let sent = 0; ; ) {
    const content = (await askModel(sent, messages.slice(sent))) ?? (await askModel(0, messages));
    sent = messages.length;
    const call = content.find(({ type }) => type === 'tool_use');
    if (call.name === 'submit_work') return;
    const result = { type: 'tool_result', tool_use_id: call.id, content: await useTool(call) };
    messages.push({ role: 'assistant', content }, { role: 'user', content: [result] });
  }
}
