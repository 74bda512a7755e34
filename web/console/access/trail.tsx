import type { Reply } from '../../shared/routes.ts';

/** The rules that were tried, in order, with those that apply in bold. */
export function Trail({ rules }: { rules: Reply<'POST /explain'>['trail'] }) {
  return (
    <ol class="trail">
      {rules.map(({ rule, action, applies, dryRun, why }) => (
        <li key={rule} class={applies && !dryRun ? 'applies' : undefined}>
          <code>{rule}</code>
          <span>{dryRun ? `${action} (dry run)` : action}</span>
          <span>{why}</span>
        </li>
      ))}
    </ol>
  );
}
