import { homedir } from 'node:os';
import { join } from 'node:path';

const PASSED_ON = [
  'PATH',
  'LANG',
  'LC_ALL',
  'TZ',
  'NODE_EXTRA_CA_CERTS',
  'SSL_CERT_FILE',
  'PYENV_ROOT',
];

export function commandEnvironment(
  operatorEnv: NodeJS.ProcessEnv,
  { home, temporary }: { home: string; temporary: string },
): NodeJS.ProcessEnv {
  return {
    ...Object.fromEntries(PASSED_ON.map((name) => [name, operatorEnv[name]])),
    RUSTUP_HOME: operatorEnv.RUSTUP_HOME ?? join(homedir(), '.rustup'),
    HOME: home,
    TMPDIR: temporary,
    CI: 'true',
    NO_COLOR: '1',
    TERM: 'dumb',
  };
}
