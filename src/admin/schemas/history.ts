import { z } from 'zod';
import { callsQuery, eventsQuery, usageQuery } from '../../history/query.ts';
import { callsPage, eventsPage, usageReport } from '../../history/results.ts';
import { routeSchema } from './route-schema.ts';

const format = z.enum(['json', 'csv']).optional().describe('With `csv` and no `limit`, every page is sent.');

const common = {
  method: 'GET',
  roles: ['admin', 'auditor', 'owner'],
  tag: 'History',
  download: 'text/csv',
} as const;
const failures = { 404: 'The history is off.', 503: 'Its database is unavailable.' };

export const listCalls = routeSchema({
  ...common,
  path: '/calls',
  summary: 'List the audit records of calls',
  query: callsQuery.extend({ format }),
  response: callsPage,
  statuses: { 200: 'A page, newest first.', ...failures },
});

export const listEvents = routeSchema({
  ...common,
  path: '/events',
  summary: 'List the audit records of changes, sign-ins and other events',
  query: eventsQuery.extend({ format }),
  response: eventsPage,
  statuses: { 200: 'A page, newest first.', ...failures },
});

export const getUsage = routeSchema({
  ...common,
  path: '/usage',
  summary: 'Count calls and errors',
  query: usageQuery.extend({ format }),
  response: usageReport,
  statuses: { 200: 'A row for each value of `by`.', ...failures },
});

export const listOwnCalls = routeSchema({
  ...listCalls,
  path: '/me/calls',
  roles: ['user'],
  summary: "List the signed-in person's own calls",
  // These two filters would tell whether something that is hidden from the person exists.
  query: listCalls.query.omit({ server: true, name: true }),
});
