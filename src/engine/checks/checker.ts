export type { Checker } from './types.js';
