import type { ReactNode } from 'react';
import { Link, Redirect } from 'wouter';
import type { FoundFlows } from '../../../../ops/flows/types.ts';
import { useGet } from '../../api.ts';
import { counted } from '../../format.ts';
import { here, href, useParam } from '../../location.ts';
import { Card, Page } from '../../parts/page.tsx';
import { Empty, Loaded } from '../../parts/states.tsx';
import { PageLinks } from '../../parts/table.tsx';
import { FlowList } from './flow-list.tsx';
import { OtherMatches } from './matches.tsx';

export function FlowsPage(): ReactNode {
  const find = useParam('find');
  return find ? <SearchPage find={find} /> : <RecentPage />;
}

function RecentPage(): ReactNode {
  const empty = (
    <Empty icon="flow" title="Nothing has happened yet">
      <Link href={href(['send'])}>Send a command or an event</Link>, and follow it from here.
    </Empty>
  );
  return (
    <Page
      title="Flows"
      about="A flow is all that follows from one request. These are the latest in the newest logs; search for any other."
    >
      <Card flush>
        <Loaded query={useGet<FoundFlows>('/flows', { seconds: 10 })}>
          {({ flows }) => <FlowList summaries={flows} empty={empty} />}
        </Loaded>
      </Card>
    </Page>
  );
}

function SearchPage({ find }: { find: string }): ReactNode {
  const from = useParam('cursor');
  const found = useGet<FoundFlows>('/flows', { query: { find, cursor: from }, seconds: 30 });
  const { flows: [only, another] = [], searchedLogs } = found.data ?? {};
  if (only && !another && searchedLogs === undefined && !found.isFetching)
    return <Redirect replace href={href(['flows', only.id])} />;
  return (
    <Page title={find} up={['Flows', href(['flows'])]} about="What has this as its key, id, name or data.">
      <OtherMatches find={find} />
      <Card title="The latest flows" flush>
        <Loaded query={found}>
          {({ flows, cursor }) => (
            <>
              <FlowList
                summaries={flows}
                empty={
                  <Empty title="No flow was found">
                    A key, an id or a value must match exactly. A log can also be named as stream/key.
                  </Empty>
                }
              />
              {searchedLogs !== undefined && (
                <PageLinks
                  links={{
                    'Newest logs': from && here({ cursor: null }),
                    'Search older logs': cursor && here({ cursor }),
                  }}
                >
                  Searched the latest messages of {counted(searchedLogs, 'log')}.
                </PageLinks>
              )}
            </>
          )}
        </Loaded>
      </Card>
    </Page>
  );
}
