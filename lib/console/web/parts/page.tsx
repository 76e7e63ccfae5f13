import { Fragment, type ReactNode, type RefObject, useEffect, useRef } from 'react';
import { Link } from 'wouter';
import { useStageName } from './stage.tsx';

export interface PageProps {
  readonly title: string;
  /** The page above this one. */
  readonly up?: readonly [title: string, href: string];
  readonly badge?: ReactNode;
  readonly about?: ReactNode;
  readonly actions?: ReactNode;
  readonly children: ReactNode;
}

export function Page({ title, up, badge, about, actions, children }: PageProps): ReactNode {
  const stage = useStageName();
  useEffect(() => {
    document.title = `${stage} · ${title} · Baton`;
  }, [stage, title]);
  return (
    <div className="page">
      <header>
        <div className="heading">
          <div className="title">
            {up && <Link href={up[1]}>{up[0]}</Link>}
            <h1>{title}</h1>
            {badge}
          </div>
          {about && <p className="muted">{about}</p>}
        </div>
        {actions && <div className="actions">{actions}</div>}
      </header>
      {children}
    </div>
  );
}

export interface CardProps {
  readonly title?: ReactNode;
  readonly actions?: ReactNode;
  /** Whether the content reaches the card's edges, as a table does. */
  readonly flush?: boolean;
  readonly children: ReactNode;
}

export function Card({ title, actions, flush, children }: CardProps): ReactNode {
  return (
    <section className="card">
      {title && (
        <header>
          <h2>{title}</h2>
          {actions && <div className="actions">{actions}</div>}
        </header>
      )}
      {flush ? children : <div className="stack padded">{children}</div>}
    </section>
  );
}

/** Shows names with their values. A name without a value is left out. */
export function Facts({
  of,
  inRow,
}: {
  of: Readonly<Record<string, ReactNode>>;
  inRow?: boolean;
}): ReactNode {
  const Group = inRow ? 'div' : Fragment;
  const given = Object.entries(of).filter(([, value]) => value || value === 0);
  return (
    <dl className={inRow ? 'facts-row card' : 'facts'}>
      {given.map(([name, value]) => (
        <Group key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </Group>
      ))}
    </dl>
  );
}

export interface Tab {
  readonly title: ReactNode;
  readonly href: string;
  readonly current: boolean;
}

export function Tabs({
  label,
  tabs,
  className = 'tabs',
}: {
  label: string;
  tabs: readonly Tab[];
  className?: string;
}): ReactNode {
  return (
    <nav
      className={className}
      aria-label={label}
      ref={useCurrentInView(tabs.find(({ current }) => current)?.href)}
    >
      {tabs.map(({ title, href, current }) => (
        <Link key={href} href={href} aria-current={current ? 'page' : undefined}>
          {title}
        </Link>
      ))}
    </nav>
  );
}

/** Filters within a tab. */
export function Segments({ label, tabs }: { label: string; tabs: readonly Tab[] }): ReactNode {
  return <Tabs label={label} tabs={tabs} className="segments" />;
}

/** Scrolls a row of links that is wider than the screen, so that the current link is in view. */
export function useCurrentInView(current: string | undefined): RefObject<HTMLElement | null> {
  const row = useRef<HTMLElement>(null);
  useEffect(() => {
    const link = current && row.current?.querySelector('[aria-current]');
    if (!link || !row.current) return;
    const [inner, outer] = [link.getBoundingClientRect(), row.current.getBoundingClientRect()];
    row.current.scrollLeft += inner.x + inner.width / 2 - (outer.x + outer.width / 2);
  }, [current]);
  return row;
}

/** Shows the details of the chosen item. If they are not beside the list, choosing an item scrolls to them. */
export function Details({ of, children }: { of: string | undefined; children: ReactNode }): ReactNode {
  const aside = useRef<HTMLElement>(null);
  useEffect(() => {
    if (of && aside.current && getComputedStyle(aside.current).position !== 'sticky')
      aside.current.scrollIntoView();
  }, [of]);
  return (
    <aside className="stack" ref={aside}>
      {children}
    </aside>
  );
}
