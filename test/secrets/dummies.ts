import { generateKeyPairSync } from 'node:crypto';

/** Made-up credentials, put together at run time so that no scanner flags this repository. */
export const filler = (length) => 'q7Zx2Lm9Rt4Vb8Kc'.repeat(10).slice(0, length);

const base64 = (value) => Buffer.from(JSON.stringify(value)).toString('base64url');

export const DUMMIES = {
  anthropic: ['sk', 'ant', 'api03', `${filler(93)}AA`].join('-'),
  anthropicOAuth: ['sk', 'ant', 'oat01', filler(30)].join('-'),
  awsKeyId: ['AK', 'IA', filler(16).toUpperCase()].join(''),
  github: ['ghp', filler(36)].join('_'),
  gitlab: ['glpat', filler(20)].join('-'),
  google: ['AI', 'za', filler(35)].join(''),
  jwt: [base64({ alg: 'HS256' }), base64({ sub: 'dummy' }), filler(43)].join('.'),
  npm: ['npm', filler(36)].join('_'),
  slack: ['xoxb', '1234567890', filler(24)].join('-'),
  stripe: ['sk', 'live', filler(24)].join('_'),
};

export const urlWithPassword = (password, scheme = 'https') =>
  `${scheme}://${['deploy', password].join(':')}@db.example.com/app`;

export function privateKey() {
  const pair = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  return pair.privateKey.export({ type: 'pkcs8', format: 'pem' });
}
