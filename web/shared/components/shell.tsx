import type { ComponentChildren } from 'preact';
import { usePlace } from '../location.ts';
import mark from '../mark.svg';
import '../styles/index.css';
import { Toasts } from './toast.tsx';

interface Props {
  /** What a screen reader calls the navigation. */
  name: string;
  /** `page` is the first segment of the path, and is empty for the first page. */
  links: readonly { page: string; label: ComponentChildren }[];
  /** Goes at the end of the header, such as a button to sign out. */
  account?: ComponentChildren;
  children: ComponentChildren;
}

/** The frame around every page. */
export function Shell({ name, links, account, children }: Props) {
  const [current = ''] = usePlace().path;
  return (
    <>
      <header>
        <a class="brand" href="#/">
          <img src={mark} alt="" width="24" height="24" />
          Portico
        </a>
        {links.length > 0 && (
          <nav aria-label={name}>
            {links.map(({ page, label }) => (
              <a key={page} href={`#/${page}`} aria-current={page === current ? 'page' : undefined}>
                {label}
              </a>
            ))}
          </nav>
        )}
        <div class="account">{account}</div>
      </header>
      <main>{children}</main>
      <Toasts />
    </>
  );
}
