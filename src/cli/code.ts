import { OneTimeCodes } from '../oauth-server/login/one-time-codes.ts';
import { type ConfigOption, configOf } from './config-file.ts';
import { withState } from './with-state.ts';

export async function run(options: ConfigOption & { user: string }): Promise<void> {
  if (options.user.trim() === '') throw new Error('--user must not be empty.');
  const config = configOf(options);
  const { login, issuers } = config.auth;
  if (login || issuers.length > 0) {
    const where = login ? 'auth.login' : 'auth.issuers';
    throw new Error(`People sign in through ${where}, so the gateway takes no codes. For a token, run portico token.`);
  }
  console.log(await withState(config, (state) => new OneTimeCodes(state).issue(options.user)));
}
