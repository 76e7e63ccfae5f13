import type { ReactNode } from 'react';
import type { ShownTask } from '../../../../features/workflows/api/tasks.ts';
import { api, path, queryClient, useGet } from '../../api.ts';
import { pretty } from '../../format.ts';
import { href, useParam } from '../../location.ts';
import { Submit, useAction } from '../../parts/action.tsx';
import { blankText, readDraft } from '../../parts/draft.ts';
import { Form } from '../../parts/inputs.tsx';
import { Card, Facts, Page } from '../../parts/page.tsx';
import { SchemaForm } from '../../parts/schema-form.tsx';
import { useSessionState } from '../../parts/session-state.ts';
import { Empty, Loaded, Notice } from '../../parts/states.tsx';
import { type Column, PagedTable } from '../../parts/table.tsx';
import { Json, RunLink, Time } from '../../parts/values.tsx';

const columns: readonly Column<ShownTask>[] = [
  { title: 'Task', style: 'fill', cell: ({ title }) => title },
  { title: 'Workflow', style: 'minor', cell: ({ workflow }) => workflow },
  { title: 'Due', cell: ({ deadline }) => <Time of={deadline} /> },
];

export function TasksPage({ id }: { id?: string }): ReactNode {
  const page = useParam('cursor');
  return (
    <Page title="Tasks" about="What workflows ask of a person, the most urgent first.">
      <div className={id && 'split even detail-first'}>
        <Card flush>
          <PagedTable
            route="/tasks"
            field="tasks"
            columns={columns}
            keyOf={(task) => task.id}
            hrefOf={(task) => href(['tasks', task.id], { cursor: page })}
            selected={id}
            empty={<Empty icon="check" title="Nothing waits for an answer" />}
          />
        </Card>
        {id && <TaskCard id={id} />}
      </div>
    </Page>
  );
}

function TaskCard({ id }: { id: string }): ReactNode {
  const [draft, keep] = useSessionState<string>(`task ${id}`);
  return (
    <aside>
      <Loaded query={useGet<ShownTask>(path`/tasks/${id}`)}>
        {(task) => (
          <Card title={task.title}>
            <Facts
              of={{
                Run: <RunLink of={task} />,
                Opened: <Time of={task.openedAt} />,
                Due: task.status === 'open' && <Time of={task.deadline} />,
              }}
            />
            {task.data !== undefined && <Json of={task.data} />}
            <h3>Answer</h3>
            {task.status === 'open' ? (
              <Answer task={task} draft={draft} keep={keep} />
            ) : (
              <Closed task={task} draft={draft} />
            )}
          </Card>
        )}
      </Loaded>
    </aside>
  );
}

interface AnswerProps {
  readonly task: ShownTask;
  /** The JSON of an answer that was typed here, and is not known to be recorded. */
  readonly draft: string | undefined;
}

function Answer({
  task: { id, schema },
  draft = blankText(schema),
  keep,
}: AnswerProps & { keep(draft: string | undefined): void }): ReactNode {
  const { value } = readDraft(draft, {});
  const answer = useAction({
    async act() {
      await api.call('POST', path`/tasks/${id}`, { body: value });
      // The draft is forgotten only after the page has been read again, or an empty form would flash up.
      await queryClient.invalidateQueries();
      keep(undefined);
      return 'Your answer was recorded.';
    },
    refused: 'Your answer was not recorded.',
  });
  return (
    <Form onSubmit={answer.run}>
      <SchemaForm schema={schema} text={draft} failure={answer.failure} onChange={keep} />
      <div className="actions">
        <Submit action={answer} disabled={value === undefined}>
          Send answer
        </Submit>
      </div>
    </Form>
  );
}

function Closed({ task: { status, answer, by }, draft }: AnswerProps): ReactNode {
  const unrecorded =
    draft !== undefined && (answer === undefined || pretty(readDraft(draft, {}).value) !== pretty(answer));
  return (
    <>
      {unrecorded && (
        <>
          <Notice tone="warn">
            Your answer was not recorded, because the task was closed first. It was:
          </Notice>
          <pre className="code">{draft}</pre>
        </>
      )}
      {answer === undefined ? (
        <Notice tone="warn">It was closed without an answer: {status}.</Notice>
      ) : (
        <>
          <Notice tone="info">Answered by {by}</Notice>
          <Json of={answer} />
        </>
      )}
    </>
  );
}
