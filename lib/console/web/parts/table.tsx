import type { MouseEvent, ReactNode } from 'react';
import { Link } from 'wouter';
import { type GetOptions, usePage } from '../api.ts';
import { here, useParam } from '../location.ts';
import { Empty, Loaded } from './states.tsx';

export interface Column<Row> {
  readonly title: string;
  /** `fill` takes the width that is left, and cuts its text. `minor` is left out on a narrow screen. */
  readonly style?: 'fill' | 'fill minor' | 'minor' | 'number' | 'number minor';
  cell(row: Row): ReactNode;
}

export interface TableProps<Row> {
  readonly rows: readonly Row[];
  readonly columns: readonly Column<Row>[];
  keyOf(row: Row): string;
  /** Makes the first cell a link, which a click anywhere in the row follows. */
  hrefOf?(row: Row): string;
  readonly selected?: string;
  readonly empty: ReactNode;
  /** Whether the rows become blocks on a narrow screen, so that no column is cut off. */
  readonly stacks?: boolean;
  /** The next page's cursor. */
  readonly cursor?: string | null;
}

export function Table<Row>({
  rows,
  columns,
  keyOf,
  hrefOf,
  selected,
  empty,
  stacks,
  cursor,
}: TableProps<Row>): ReactNode {
  return (
    <>
      {rows.length === 0 ? (
        <NoRows cursor={cursor}>{empty}</NoRows>
      ) : (
        <div className={stacks ? 'table stacks' : 'table'}>
          <table>
            <thead>
              <tr>
                {columns.map(({ title, style }) => (
                  <th key={title} className={style}>
                    {title}
                  </th>
                ))}
              </tr>
            </thead>
            <tbody>
              {rows.map((row) => (
                <tr key={keyOf(row)} aria-current={keyOf(row) === selected || undefined} onClick={followRow}>
                  {columns.map(({ title, style, cell }, index) => (
                    <td key={title} className={style}>
                      {index === 0 && hrefOf ? (
                        <Link data-row href={hrefOf(row)}>
                          {cell(row)}
                        </Link>
                      ) : (
                        cell(row)
                      )}
                    </td>
                  ))}
                </tr>
              ))}
            </tbody>
          </table>
        </div>
      )}
      {cursor !== undefined && <Pager cursor={cursor} />}
    </>
  );
}

export interface PagedTableProps<Row> extends Omit<TableProps<Row>, 'rows' | 'cursor'> {
  readonly route: string;
  readonly query?: GetOptions['query'];
  /** The field of each page that holds its rows. */
  readonly field: string;
}

/** Loads and shows one page of a list of the API. */
export function PagedTable<Row>({ route, query, field, ...table }: PagedTableProps<Row>): ReactNode {
  return (
    <Loaded query={usePage<Record<string, Row[]>>(route, query)}>
      {(page) => <Table {...table} rows={page[field] ?? []} cursor={page.cursor} />}
    </Loaded>
  );
}

/** A page may be empty while its list is not: its rows have gone, or an index still lists rows that no longer belong. */
function NoRows({ cursor, children }: { cursor?: string | null; children: ReactNode }): ReactNode {
  const isLater = useParam('cursor') !== undefined;
  if (cursor === undefined || (!isLater && !cursor)) return children;
  return <Empty title="Nothing is left on this page">Other pages of this list may have more.</Empty>;
}

function followRow({ target, currentTarget }: MouseEvent): void {
  const isOnControl = target instanceof Element && target.closest('a, button, dialog');
  if (isOnControl || getSelection()?.toString()) return;
  currentTarget.querySelector<HTMLElement>('[data-row]')?.click();
}

function Pager({ cursor }: { cursor: string | null }): ReactNode {
  const later = useParam('cursor') !== undefined;
  return (
    <PageLinks
      links={{ 'First page': later && here({ cursor: null }), 'Next page': cursor && here({ cursor }) }}
    />
  );
}

export interface PageLinksProps {
  /** The links' addresses by title. A title without an address is left out. */
  readonly links: Readonly<Record<string, string | false | null | undefined>>;
  /** Says what the page holds. */
  readonly children?: ReactNode;
}

export function PageLinks({ links, children }: PageLinksProps): ReactNode {
  const given = Object.entries(links).flatMap(([title, to]) => (to ? { title, to } : []));
  if (given.length === 0 && !children) return null;
  return (
    <footer className="actions pager">
      {children && <span className="muted">{children}</span>}
      {given.map(({ title, to }) => (
        <Link key={title} className="button" href={to}>
          {title}
        </Link>
      ))}
    </footer>
  );
}
