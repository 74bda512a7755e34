import type { ComponentChildren } from 'preact';
import { Search } from '../shared/components/fields.tsx';
import { Empty } from '../shared/components/loaded.tsx';
import { Notice } from '../shared/components/status.tsx';
import { count, whole } from '../shared/format.ts';
import { go, href, hrefWith, usePlace } from '../shared/location.ts';
import { useApi } from '../shared/use-api.ts';
import { EndpointChoice } from './endpoints.tsx';
import { useSettled } from './use-settled.ts';

const PAGE_SIZE = 50;

/** The search that the URL holds, as a query for the API. */
export function useSearch() {
  const { endpoint = '', search = '', page } = usePlace().params;
  const offset = (Math.max(Number.parseInt(page ?? '', 10) || 1, 1) - 1) * PAGE_SIZE;
  return { endpoint, search: useSettled(search), offset, limit: PAGE_SIZE };
}

export function Filters({ label }: { label: string }) {
  const { endpoint = '', search = '' } = usePlace().params;
  const endpoints = useApi('GET /me/endpoints').data?.endpoints;
  const set = (name: string) => (value: string) => go(hrefWith({ [name]: value, page: undefined }), { replace: true });
  return (
    <div class="filters">
      <Search label={label} value={search} onSearch={set('search')} />
      {endpoints && <EndpointChoice endpoints={endpoints} value={endpoint} onChoose={set('endpoint')} />}
    </div>
  );
}

interface Props {
  noun: string;
  query: ReturnType<typeof useSearch>;
  total: number;
  unavailable: readonly string[];
  /** The list's items. */
  children: ComponentChildren;
}

/** One page of what a search found. */
export function Results({ noun, query: { search, offset }, total, unavailable, children }: Props) {
  const page = offset / PAGE_SIZE + 1;
  const pages = Math.ceil(total / PAGE_SIZE);
  const linkTo = (other: number, label: string) => (
    <a class="button plain" href={hrefWith({ page: String(other) })}>
      {label}
    </a>
  );
  return (
    <section aria-label="Results">
      {unavailable.length > 0 && (
        <Notice tone="warn">
          Left out, since they did not answer: {unavailable.slice(0, 10).join(', ')}
          {unavailable.length > 10 && ` and ${unavailable.length - 10} more`}.
        </Notice>
      )}
      <small role="status">{count(total, noun)}</small>
      {offset < total ? (
        <ul class="card rows">{children}</ul>
      ) : (
        <Empty title={search ? `No ${noun} has these words.` : `There are no ${noun}s here.`}>
          Some servers show nothing until you <a href={href(['accounts'])}>connect your account</a>.
        </Empty>
      )}
      {(pages > 1 || page > 1) && (
        <div class="pager">
          {page > 1 && linkTo(Math.min(page - 1, pages), 'Previous')}
          <small>
            Page {whole(page)} of {whole(pages)}
          </small>
          {page < pages && linkTo(page + 1, 'Next')}
        </div>
      )}
    </section>
  );
}
