import type { FastifySchema } from 'fastify';

function route(summary: string, status: number, description: string, more: object = {}): FastifySchema {
  return { summary, tags: ['credentials'], security: [], response: { [status]: { description } }, ...more };
}

const params = { type: 'object', required: ['server'], properties: { server: { type: 'string' } } };
const page = { produces: ['text/html'] };
const ofServer = { ...page, params };

export const SCHEMAS = {
  list: route("A person's connections", 200, 'Each server that takes an account of their own.', page),
  offer: route('Offer to connect an account', 200, 'What will be connected, and for whom.', ofServer),
  begin: route(
    'Connect an account, or save personal values',
    303,
    "To the server's issuer, or to the connections.",
    ofServer,
  ),
  callback: route("Return from a server's issuer", 303, 'To the connections.', ofServer),
  disconnect: route('Disconnect an account', 303, 'To the connections.', ofServer),
  document: route("The gateway's client metadata toward one server", 200, 'A Client ID Metadata Document.', { params }),
  issuer: route('Metadata of the issuer of identity tokens', 200, 'Its name, and where its keys are.'),
  keys: route('The keys that sign identity tokens', 200, 'A JSON Web Key Set.'),
};
