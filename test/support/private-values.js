// Values in the shapes of real secrets. They are put together here, so that no scanner finds one in the repository.

/** Letters and digits, the same on every run. */
export const random = (length, alphabet = 'a1B2c3D4e5F6g7H8jK9mNpQrStUvWxYz') =>
  Array.from({ length }, (_, i) => alphabet[(i * 7 + length) % alphabet.length]).join('');

const token = (prefix, ...rest) => prefix.join('') + rest.join('');
const base64url = (value) => Buffer.from(JSON.stringify(value)).toString('base64url');

export const GITHUB_TOKEN = token(['gh', 'p_'], random(36));
export const SECRETS = {
  "GitHub's token": GITHUB_TOKEN,
  "GitHub's fine-grained token": token(['github', '_pat_'], random(22), '_', random(59)),
  "GitLab's token": token(['gl', 'pat-'], random(20)),
  "AWS's key id": token(['AK', 'IA'], random(16).toUpperCase()),
  "Slack's token": token(['xo', 'xb-'], random(12, '1234567890'), '-', random(24)),
  "Slack's webhook": token(['https://hooks.', 'slack.com/services/T'], random(8), '/B', random(8), '/', random(24)),
  "npm's token": token(['np', 'm_'], random(36)),
  "OpenAI's key": token(['s', 'k-'], random(20), 'T3Blb', 'kFJ', random(20)),
  "Anthropic's key": token(['sk-', 'ant-api03-'], random(93), 'AA'),
  "SendGrid's key": token(['S', 'G.'], random(22), '.', random(43)),
  "Stripe's key": token(['sk_', 'live_'], random(24)),
  "Google's key": token(['AI', 'za'], random(35)),
  'a JWT': [base64url({ alg: 'HS256' }), base64url({ sub: 'user-a' }), random(43)].join('.'),
};

/** A number that card networks publish for tests, and the usual example of an IBAN. */
export const CARD = `4${'1'.repeat(15)}`;
export const IBAN = ['DE89', '3704', '0044', '0532', '0130', '00'].join('');
