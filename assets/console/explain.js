import { api } from './api.js';
import { h, show } from './dom.js';
import { field, form, modal, objectIn, submit, textarea } from './forms.js';
import { button, notice } from './parts.js';

const DECISIONS = {
  allow: ['good', ({ rule }) => (rule ? `Allowed by ${rule}.` : 'There are no rules, so none stands in its way.')],
  confirm: [
    'warn',
    ({ rule, approvers }) =>
      `Allowed once ${approvers ? 'a second person approves' : 'the person confirms'}, as ${rule} asks.`,
  ],
  insufficient_scope: ['warn', ({ missingScopes }) => `Refused until the token has ${missingScopes.join(', ')}.`],
  deny: ['bad', ({ rule }) => (rule === 'default' ? 'Denied, since no rule allows it.' : `Denied by ${rule}.`)],
};

/** Walks through the rules for one call, with arguments of the admin's choosing. The call is never made. */
export function explainCall(caller, server, { kind, name }) {
  const result = h('div', { role: 'status' });
  const judge = async ({ args }) => {
    const body = { caller, server, kind, name, arguments: objectIn(args, 'The arguments') };
    const explanation = await api('explain', { method: 'POST', body });
    const [tone, say] = DECISIONS[explanation.decision];
    show(result, notice(tone, say(explanation)), h('ol.trail', explanation.trail.map(stepOf)));
  };
  const fields = [
    field('Arguments', textarea('args', '{"amount": 1200}'), 'Only the rules are asked. The call is not made.'),
    result,
  ];
  const dialog = modal(name, (close) => form(judge, fields, button('Close', close), submit('Explain the call')));
  dialog.querySelector('form').requestSubmit();
}

function stepOf({ rule, action, applies, dryRun, why }) {
  const does = dryRun ? `${action} (dry run)` : action;
  return h(applies && !dryRun ? 'li.applies' : 'li', h('code', rule), h('span', does), h('span', why));
}
