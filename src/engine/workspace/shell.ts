import { mkdir, mkdtemp, realpath, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Settings } from '../../domain/settings.js';
import { commandEnvironment } from './sandbox/environment.js';
import { type CommandResult, runProcessGroup } from './sandbox/process-group.js';

export type { CommandResult };

/** Every path is absolute. `writable`, `readable` and `hidden` bind only in the sandbox. */
export type Command = {
  command: string;
  cwd: string;
  writable: string[];
  readable: string[];
  hidden: string[];
  /**
   * The command's HOME, made if missing. Toolchains keep their downloads and build caches there,
   * so a slot gives the same one each time. When absent, one lasts for this command alone.
   */
  home?: string;
  env?: Record<string, string>;
  timeoutMs: number;
  keepStdout?: boolean;
  signal?: AbortSignal;
};

export type Shell = {
  /** Throws an environment error, with the remedy, when commands cannot run as the settings ask. */
  ready(): Promise<void>;
  /** A timeout is a result. An abort throws the signal's reason, once the processes are gone. */
  run(command: Command): Promise<CommandResult>;
  close(): Promise<void>;
};

export function createShell(_settings: Settings, operatorEnv = process.env): Shell {
  async function run(command: Command): Promise<CommandResult> {
    const temporary = await realpath(await mkdtemp(join(tmpdir(), 'bw-')));
    try {
      const home = command.home ?? join(temporary, 'home');
      await mkdir(home, { recursive: true });
      const env = { ...commandEnvironment(operatorEnv, { home, temporary }), ...command.env };
      return await runProcessGroup({ ...command, argv: ['bash', '-c', command.command], env });
    } finally {
      await rm(temporary, { recursive: true, force: true, maxRetries: 3 });
    }
  }

  return { ready: async () => {}, run, close: async () => {} };
}
