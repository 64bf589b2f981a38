import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { COMMAND_OUTPUT_MAX_BYTES, REPORT_MAX_BYTES } from '../../../domain/limits.js';
import { BoundedOutput } from './bounded-output.js';

/** How long output may stay open after the command ended: only an escaped process holds it. */
const DRAIN_MAX_MS = 500;

// Descriptor 3 closes when this process dies, however it dies, and the watcher then ends the group.
const SUPERVISOR = `( (trap '' HUP INT TERM; read -r _ <&3; kill -KILL 0) >/dev/null 2>&1 & )
exec "$@" 3<&-`;

export type CommandResult = {
  /** Null when the command was ended by a signal or the timeout. */
  exitCode: number | null;
  timedOut: boolean;
  /** Standard output and error. Of too much, the start and the end. */
  output: string;
  /** Standard output alone, when `keepStdout` asked for it. */
  stdout: string;
  omittedBytes: number;
};

type Launch = {
  argv: string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
  timeoutMs: number;
  keepStdout?: boolean;
  signal?: AbortSignal;
};

/** Runs a program in a process group that ends with it, with the timeout, or with this process. */
export async function runProcessGroup(launch: Launch): Promise<CommandResult> {
  launch.signal?.throwIfAborted();
  const child = spawn('/bin/sh', ['-c', SUPERVISOR, 'sh', ...launch.argv], {
    cwd: launch.cwd,
    env: launch.env,
    detached: true,
    stdio: ['ignore', 'pipe', 'pipe', 'pipe'],
  });
  const output = new BoundedOutput(COMMAND_OUTPUT_MAX_BYTES);
  const stdout = new BoundedOutput(REPORT_MAX_BYTES);
  child.stdout?.on('data', (chunk) => output.add(chunk));
  child.stderr?.on('data', (chunk) => output.add(chunk));
  if (launch.keepStdout) child.stdout?.on('data', (chunk) => stdout.add(chunk));

  const timedOut = await supervise(child, launch);
  launch.signal?.throwIfAborted();
  return {
    exitCode: child.exitCode,
    timedOut,
    output: output.text(),
    stdout: stdout.text(),
    omittedBytes: output.omittedBytes,
  };
}

async function supervise(child: ChildProcess, { timeoutMs, signal }: Launch): Promise<boolean> {
  const closed = new Promise((resolve) => child.once('close', resolve));
  const stop = () => killGroup(child);
  let timedOut = false;
  const deadline = setTimeout(() => {
    timedOut = true;
    stop();
  }, timeoutMs);
  signal?.addEventListener('abort', stop);
  try {
    await once(child, 'exit');
  } finally {
    clearTimeout(deadline);
    signal?.removeEventListener('abort', stop);
    stop();
  }
  const drain = setTimeout(() => {
    for (const stream of child.stdio) stream?.destroy();
  }, DRAIN_MAX_MS);
  await closed;
  clearTimeout(drain);
  return timedOut;
}

function killGroup({ pid }: ChildProcess): void {
  try {
    if (pid !== undefined) process.kill(-pid, 'SIGKILL');
  } catch {
    // The group is already gone.
  }
}
