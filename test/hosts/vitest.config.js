import { defineConfig } from 'vitest/config';
import base from '../../vitest.config.js';

// One file at a time, since each host takes a core or two to start.
export default defineConfig({
  test: { ...base.test, include: ['test/hosts/**/*.{light,heavy}.ts'], maxWorkers: 1, testTimeout: 120_000 },
});
