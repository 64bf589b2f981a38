import { existsSync } from 'node:fs';
import type { Settings } from '../../domain/settings.js';
import { dataDirectory, settingsFiles } from '../../engine/input/home.js';

export type ClientSettings = Pick<Settings, 'home' | 'url' | 'token'>;

/** Loading the schemas is a third of a quick command's time, and only a file needs them. */
export async function loadClientSettings(env = process.env): Promise<ClientSettings> {
  const home = dataDirectory(env);
  if (settingsFiles(home).some((file) => existsSync(file))) return loadAllSettings(env);
  const variable = (name: string) => env[name]?.trim() || undefined;
  return { home, url: variable('BREAKWATER_URL'), token: variable('BREAKWATER_TOKEN') };
}

export async function loadAllSettings(env = process.env): Promise<Settings> {
  return (await import('../../engine/input/settings.js')).loadSettings(env);
}
