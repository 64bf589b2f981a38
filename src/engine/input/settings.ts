import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { InputError, messageOf } from '../../domain/errors.js';
import { SETTINGS_MAX_BYTES } from '../../domain/limits.js';
import { type Settings, SettingsFile } from '../../domain/settings.js';
import { conform } from './conform.js';
import { dataDirectory, expandTilde, settingsFiles } from './home.js';
import { type Source, valueSource } from './source.js';
import { decodeText } from './text.js';
import { underVariables } from './variables.js';

/** The operator's settings: defaults, under `settings.yaml`, under the environment. */
export async function loadSettings(env: NodeJS.ProcessEnv = process.env): Promise<Settings> {
  const home = dataDirectory(env);
  const settings = conform(underVariables(await openSettings(home), env), SettingsFile);
  const inHome = (path: string) => resolve(home, expandTilde(path));
  return {
    ...settings,
    home,
    policies: settings.policies.map((policy) => ({ ...policy, file: inHome(policy.file) })),
    readablePaths: settings.readablePaths.map(inHome),
    allowedRepositories: settings.allowedRepositories.map(expandTilde),
    grants: settings.grants.map((grant) => ({
      ...grant,
      repository: expandTilde(grant.repository),
    })),
  };
}

async function openSettings(home: string): Promise<Source> {
  for (const name of settingsFiles(home)) {
    const bytes = await readIfPresent(name);
    if (!bytes) continue;
    // Every command loads the settings, and most people have no file: spare them the YAML parser.
    const { openDocument } = await import('./document.js');
    return openDocument(decodeText(bytes, name), { name, maxBytes: SETTINGS_MAX_BYTES });
  }
  return valueSource({}, 'Settings');
}

function readIfPresent(path: string): Promise<Buffer | undefined> {
  return readFile(path).catch((error: NodeJS.ErrnoException) => {
    if (error.code === 'ENOENT') return undefined;
    throw new InputError(`Cannot read ${path}: ${messageOf(error)}`);
  });
}
