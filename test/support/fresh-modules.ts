import { vi } from 'vitest';

// Test files share a process, since loading the libraries takes longer than most of them run.
// Our own modules, and the cleanups that they register, are still new for each file.
vi.resetModules();
