import { randomBytes } from 'node:crypto';
import { decodeJwt } from 'jose';
import { expect, test } from 'vitest';
import { OwnTokens } from '../../src/auth/tokens/own-tokens.ts';
import { Keys } from '../../src/state/keys.ts';

const URL = 'https://mcp.example.com';

test("a grant's token is still good when its host's own clock says that it has just run out", async () => {
  const tokens = new OwnTokens(URL, new Keys([randomBytes(32).toString('hex')]));
  const secondsOf = async (claims) => {
    const { iat, exp } = decodeJwt(
      await tokens.issue({ subject: 'a', audience: URL, scopes: [], ttlMs: 900_000, claims }),
    );
    return exp - iat;
  };
  expect([await secondsOf({ sid: 'grant' }), await secondsOf({})]).toEqual([910, 900]);
});
