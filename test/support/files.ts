import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll } from 'vitest';

const directories = [];

afterAll(() => {
  for (const directory of directories) {
    rmSync(directory, { recursive: true, force: true, maxRetries: 5 });
  }
});

/** A directory that is deleted when the test file ends. */
export function temporaryDirectory() {
  const directory = realpathSync(mkdtempSync(join(tmpdir(), 'breakwater-test-')));
  directories.push(directory);
  return directory;
}

export function writeFiles(root, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content);
  }
}

export function git(cwd, ...args) {
  const identity = ['-c', 'user.name=Test', '-c', 'user.email=test@example.invalid'];
  return execFileSync('git', [...identity, ...args], {
    cwd,
    encoding: 'utf8',
    stdio: 'pipe',
  }).trim();
}

/** Writes the files, commits everything and returns the commit. */
export function commitFiles(repository, files, message = 'Change files') {
  writeFiles(repository, files);
  git(repository, 'add', '--all');
  git(repository, 'commit', '--quiet', '--allow-empty', '--message', message);
  return git(repository, 'rev-parse', 'HEAD');
}

/** A repository on `main` with one commit that holds the files. */
export function createRepository(files, directory = temporaryDirectory()) {
  git(directory, 'init', '--quiet', '--initial-branch=main');
  commitFiles(directory, files, 'Start the project');
  return directory;
}

/** Commits to a branch as a person would, and leaves it checked out nowhere. */
export function commitOn(repo, branch, files) {
  const worktree = join(temporaryDirectory(), 'worktree');
  git(repo, 'worktree', 'add', '--quiet', worktree, branch);
  const commit = commitFiles(worktree, files, 'A change by hand');
  git(repo, 'worktree', 'remove', worktree);
  return commit;
}
