import { addressesOf } from '../credentials/sources/oauth/urls.ts';
import {
  MAX_VALUE_LENGTH,
  type PersonalField,
  type PersonalValues,
} from '../credentials/sources/personal/personal-values.ts';
import type { Person } from '../oauth-server/sign-in.ts';
import { html } from '../pages/html.ts';
import { csrfField, type Page } from '../pages/page.ts';

export interface PersonalForm {
  readonly publicUrl: string;
  readonly link: string;
  /** The names of the values that are stored already. */
  readonly entered: readonly string[];
  /** What is wrong with what was typed, by name. */
  readonly problems?: ReadonlyMap<string, string>;
}

/** A prefix keeps the names of values apart from the form's own fields. */
export function inputName(name: string): string {
  return `value.${name}`;
}

/** The page on which a person enters, replaces or removes their own values. It never holds one, even after an error. */
export function personalPage(person: Person, { server, fields }: PersonalValues, form: PersonalForm): Page {
  const { publicUrl, link, entered, problems } = form;
  const { page, disconnect } = addressesOf(publicUrl, server);
  const inputs = fields.map((field, index) =>
    input(field, `value-${index}`, entered.includes(field.name), problems?.get(field.name)),
  );
  const remove = html`<button form="remove">Remove</button>`;
  return {
    title: entered.length > 0 ? `Your values for ${server}` : `Connect ${server}`,
    status: problems ? 400 : 200,
    body: html`
<p>What you enter here is stored encrypted, sent only to ${server}, and never shown again. Applications that you allow on this gateway can then act there as you.</p>
${problems && html`<p class="warning" role="alert">Nothing was saved. Enter the values again.</p>`}
<form method="post" action="${page}">${csrfField(person)}<input type="hidden" name="link" value="${link}">
${inputs}
<div class="actions"><button class="primary">Save</button>${entered.length > 0 && remove}</div>
</form>
${entered.length > 0 && html`<form id="remove" method="post" action="${disconnect}">${csrfField(person)}</form>`}
<p><small>Signed in as ${person.name}.</small></p>`,
  };
}

function input({ name, label, help, secret = true }: PersonalField, id: string, isStored: boolean, problem?: string) {
  const isLink = help !== undefined && /^https?:\/\/\S+$/i.test(help);
  const advice = isLink ? html`Get it at <a href="${help}" target="_blank" rel="noreferrer">${help}</a>` : help;
  return html`<p><label for="${id}">${label}</label>
<span id="${id}-notes">${advice && html`<small>${advice}</small>`}${isStored && html`<small>Saved. Leave this blank to keep it.</small>`}${problem && html`<small class="error">${problem}</small>`}</span>
<input id="${id}" name="${inputName(name)}" type="${secret ? 'password' : 'text'}" autocomplete="${secret ? 'new-password' : 'off'}" spellcheck="false" autocapitalize="off" maxlength="${String(MAX_VALUE_LENGTH + 1)}" aria-describedby="${id}-notes"${!isStored && html` required`}${problem && html` aria-invalid="true"`}></p>`;
}
