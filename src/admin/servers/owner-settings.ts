import type { Mapping } from '../../config/tree.ts';
import { type SettingChange, settingIn } from './setting-changes.ts';

const OVERRIDES = ['include', 'exclude', 'tools'];
/** The rest of `auth` decides where secrets and tokens go, or whose they are. */
const AUTH_SECRETS = ['clientSecret', 'privateKey', 'keyId'];
/** Other headers and variables can choose an address (`Host`, `HTTPS_PROXY`) or a program (`NODE_OPTIONS`). */
const CREDENTIAL_NAME = /^(?!proxy)(.*[-_])?(authorization|auth|cookie|token|key|apikey|secret|password|pass|pat)$/i;
/** A variable that holds a path, a URL or a placeholder is not a credential, whatever its name. */
const NOT_A_CREDENTIAL = /^[/~.]|:\/\/|\$\{/;

export const OWNER_SETTINGS =
  'its credentials (keys and tokens in "headers" or "env", and the secret in "auth") and its overrides';

/** Whether an owner may make this change. It lists what is allowed, so a setting that is added later is for admins. */
export function isOwnerSetting(change: SettingChange, entry: Mapping): boolean {
  return isOverride(change) || isCredential(change, entry);
}

export function isOverride({ setting }: SettingChange): boolean {
  return OVERRIDES.includes(setting);
}

function isCredential(change: SettingChange, entry: Mapping): boolean {
  const { setting, name = '', value } = change;
  if (setting === 'auth') return AUTH_SECRETS.includes(name);
  if (!CREDENTIAL_NAME.test(name)) return false;
  if (setting === 'headers') return true;
  const current = settingIn(entry, change);
  // A shell would split a value with spaces into further arguments.
  return (
    setting === 'env' && typeof current === 'string' && !NOT_A_CREDENTIAL.test(current) && !/\s/.test(String(value))
  );
}
