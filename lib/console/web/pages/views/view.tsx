import { type ReactNode, useState } from 'react';
import type { ViewRow } from '../../../../model/views/reader.ts';
import { path, useGet } from '../../api.ts';
import { here, href, navigate, useParam } from '../../location.ts';
import { Form, Lookup, TextField } from '../../parts/inputs.tsx';
import { Card, Details, Page } from '../../parts/page.tsx';
import { Empty, Loaded } from '../../parts/states.tsx';
import { Json } from '../../parts/values.tsx';
import { PagedRows, SortedRows } from './rows.tsx';
import { Rebuild, useViews, type View, ViewStatus } from './views.tsx';

export function ViewPage({ name }: { name: string }): ReactNode {
  const views = useViews();
  const view = views.data?.views.find((candidate) => candidate.name === name);
  const stored = view?.kind !== 'external';
  return (
    <Page
      title={name}
      up={['Views', href(['views'])]}
      about={view?.description}
      badge={view && <ViewStatus view={view} />}
      actions={
        view && (
          <>
            {stored && <Lookup label="Open a row by key" onSubmit={(row) => navigate(here({ row }))} />}
            <Rebuild view={view} />
          </>
        )
      }
    >
      <Loaded query={views}>
        {() => {
          if (!view) return <Empty title="The app has no such view" />;
          return stored ? (
            <Rows view={view} />
          ) : (
            <Empty icon="view" title="Its rows are in a database of its own" />
          );
        }}
      </Loaded>
    </Page>
  );
}

function Rows({ view: { name, indexes } }: { view: View }): ReactNode {
  const filter = useParam('where');
  const where = Object.fromEntries(new URLSearchParams(filter));
  const List = filter && indexes.some(({ sort }) => sort) ? SortedRows : PagedRows;
  const row = useParam('row');
  const filters = indexes.flatMap(({ by = [], sort }) => [
    ...by,
    ...(sort ? [`${sort}.gte`, `${sort}.lte`] : []),
  ]);
  return (
    <>
      {filters.length > 0 && <Filters key={filter} names={[...new Set(filters)]} applied={where} />}
      <div className={row && 'split detail-first'}>
        <Card flush>
          <List key={filter} view={name} where={where} />
        </Card>
        {row && <RowCard view={name} row={row} />}
      </div>
    </>
  );
}

function Filters({
  names,
  applied,
}: {
  names: readonly string[];
  applied: Record<string, string>;
}): ReactNode {
  const [typed, setTyped] = useState(applied);
  function apply(): void {
    const where = new URLSearchParams(Object.entries(typed).filter(([, text]) => text !== ''));
    navigate(here({ where: String(where), cursor: null, rows: null }));
  }
  return (
    <Form className="filters" onSubmit={apply}>
      {names.map((name) => (
        <TextField
          key={name}
          label={name.replace('.gte', ' ≥').replace('.lte', ' ≤')}
          value={typed[name] ?? ''}
          onChange={(text) => setTyped({ ...typed, [name]: text })}
        />
      ))}
      <button type="submit">Filter</button>
    </Form>
  );
}

function RowCard({ view, row }: { view: string; row: string }): ReactNode {
  return (
    <Details of={row}>
      <Card title={<span className="key clip">{row}</span>}>
        <Loaded query={useGet<ViewRow>(path`/views/${view}/${row}`)}>
          {({ value }) => <Json of={value} />}
        </Loaded>
      </Card>
    </Details>
  );
}
