import { existsSync, realpathSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { Config } from '../../../domain/config.js';
import { InputError } from '../../../domain/errors.js';
import { detectChecks } from '../../../engine/checks/detect.js';
import { leavesRoot } from '../../../engine/context/packs/source.js';
import type { WorkingDirectory } from '../../../engine/context/packs/working-directory.js';
import { readConfig } from '../../../engine/input/config-file.js';
import { decodeText } from '../../../engine/input/text.js';

const CONFIG_NAME = /^breakwater\.ya?ml$/i;

export async function configOf(checkout: WorkingDirectory): Promise<Config> {
  const name = (await checkout.list()).find((path) => CONFIG_NAME.test(path)) ?? 'breakwater.yaml';
  const bytes = await checkout.read(name);
  return bytes ? readConfig(decodeText(bytes, name), name) : Config.parse({});
}

/** The commands that a feature's checks would run here. */
export async function validationCommands(
  checkout: WorkingDirectory,
  config: Config,
): Promise<string[]> {
  const read = async (path: string) => {
    const bytes = await checkout.read(path);
    return bytes && new TextDecoder().decode(bytes);
  };
  const checks = await detectChecks({ list: await checkout.list(), read }, config.checks);
  const tests = Array.isArray(checks.test) ? checks.test.map(({ run }) => run) : [checks.test];
  return [checks.build, ...tests, checks.lint, checks.typecheck].filter((run) => run !== undefined);
}

/** Turns a path as a person typed it into one from the root, refusing what is not there. */
export function pathInside(root: string, cwd: string, given: string): string {
  const absolute = absolutePath(cwd, given);
  const path = relative(root, absolute) || '.';
  if (leavesRoot(path)) throw new InputError(`${given} is outside the repository ${root}.`);
  if (!existsSync(absolute)) throw new InputError(`${given} does not exist.`);
  return path;
}

/** Follows the symbolic links above a path, though not the path itself if it is one. */
export function absolutePath(cwd: string, given: string): string {
  const path = resolve(cwd, given);
  const parent = dirname(path);
  return join(
    existsSync(parent) ? realpathSync(parent) : absolutePath(cwd, parent),
    basename(path),
  );
}
