import { keepPreviousData, useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { ViewPage, ViewRow } from '../../../../model/views/reader.ts';
import { api, path, usePage } from '../../api.ts';
import { oneLine } from '../../format.ts';
import { here, useParam } from '../../location.ts';
import { Empty, Loaded, Notice } from '../../parts/states.tsx';
import { type Column, PageLinks, Table } from '../../parts/table.tsx';

const GROWING = { step: 25, most: 1000, refreshMs: 3000 };

interface RowsProps {
  readonly view: string;
  readonly where: Readonly<Record<string, string>>;
}

const columns: readonly Column<ViewRow>[] = [
  { title: 'Key', cell: ({ key }) => <span className="mono key">{key}</span> },
  {
    title: 'Value',
    style: 'fill',
    cell: ({ value }) => <span className="mono muted">{oneLine(value)}</span>,
  },
];

/** Rows in an order that no change of their values affects. */
export function PagedRows({ view, where }: RowsProps): ReactNode {
  return (
    <Loaded query={usePage<ViewPage>(path`/views/${view}`, where)}>
      {({ items, cursor }) => <RowTable rows={items} cursor={cursor} />}
    </Loaded>
  );
}

/** A row whose sort value changes could move between pages, so this list grows instead, and is read whole each time. */
export function SortedRows({ view, where }: RowsProps): ReactNode {
  const from = useParam('cursor');
  const limit = Math.min(Number(useParam('rows')) || GROWING.step, GROWING.most);
  const [route, query] = [path`/views/${view}`, { ...where, limit, cursor: from }];
  const list = useQuery({
    queryKey: [route, query],
    queryFn: ({ signal }) => api.call<ViewPage>('GET', route, { query, signal }),
    refetchInterval: GROWING.refreshMs,
    placeholderData: keepPreviousData,
  });
  return (
    <Loaded query={list}>
      {({ items, cursor }) => {
        const canGrow = list.isPlaceholderData || (items.length === limit && limit < GROWING.most);
        return (
          <>
            {from && (
              <Notice tone="warn">
                The list was too long for one answer. A row whose value has changed since the page before may
                be on both, or on neither. A narrower filter avoids that.
              </Notice>
            )}
            <RowTable rows={items} />
            <PageLinks
              links={{
                'First page': from && here({ cursor: null }),
                'Show more': cursor && canGrow && here({ rows: 2 * limit }),
                'Next page': cursor && !canGrow && here({ cursor }),
              }}
            />
          </>
        );
      }}
    </Loaded>
  );
}

function RowTable({ rows, cursor }: { rows: readonly ViewRow[]; cursor?: string | null }): ReactNode {
  return (
    <Table
      rows={rows}
      columns={columns}
      keyOf={({ key }) => key}
      hrefOf={({ key }) => here({ row: key })}
      selected={useParam('row')}
      cursor={cursor}
      empty={<Empty icon="view" title="No rows" />}
    />
  );
}
