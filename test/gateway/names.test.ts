import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  exposeName,
  exposeUri,
  fitsTemplate,
  mayBeHashed,
  splitName,
  splitUri,
} from '../../src/gateway/routing/names.ts';
import { anyText, holds } from '../support/properties.js';

const slug = fc.stringMatching(/^[a-z][a-z0-9-]{0,39}$/);
const name = fc.oneof(anyText, fc.stringMatching(/^[a-z_./-]{1,100}$/, { size: 'large' }));

test('a merged name is safe for every host, names its server, and either is reversible or says that it is hashed', () => {
  holds(slug, name, (server, own) => {
    const exposed = exposeName(server, own);
    expect(exposed).toMatch(/^[A-Za-z0-9_-]{1,64}$/);
    expect(splitName(exposed).server).toBe(server);
    expect(splitName(exposed).rest === own || mayBeHashed(exposed)).toBe(true);
  });
});

test('different names stay different', () => {
  holds(slug, name, name, (server, one, other) => {
    expect(exposeName(server, one) === exposeName(server, other)).toBe(one === other);
  });
});

test('a hashed name never changes, since hosts remember approvals by it', () => {
  expect(exposeName('wiki', 'pages.get')).toBe('wiki__pages_get_6fd0d867');
});

test('a merged URI leads back to its server and its own spelling', () => {
  holds(slug, fc.constantFrom('', 'ui://', 'file:///', 'a+b://', 'https://'), anyText, (server, scheme, rest) => {
    expect(splitUri(exposeUri(server, scheme + rest))).toEqual({ server, rest: scheme + rest });
  });
});

test.each([
  ['db://{table}/rows/{id}', 'db://users/rows/7', true],
  ['db://{table}/rows/{id}', 'db://users/7', false],
  ['a{x}a', 'a', false],
  ['db://fixed', 'db://fixed/more', false],
])('%s fits %s: %s', (template, uri, fits) => {
  expect(fitsTemplate(template, uri)).toBe(fits);
});
