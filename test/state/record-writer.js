// Commits one record after another until it is killed, printing the key of each that was acknowledged.
import { Records } from '../../dist/state/store/embedded/records.js';

const records = new Records(process.argv[2], 1);
for (let key = 0; key < 1_000_000; key++) {
  await records.transaction(() => records.set({ key: `${key}`, value: 'v' }));
  console.log(`${key}`);
}
