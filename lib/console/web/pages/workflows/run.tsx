import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { RunIncident } from '../../../../features/workflows/api/incidents.ts';
import type { RunSummary } from '../../../../features/workflows/api/summary.ts';
import type { StepRecord } from '../../../../features/workflows/runs/stored-steps.ts';
import { api, path, useGet } from '../../api.ts';
import { here, href, useParam } from '../../location.ts';
import { Confirm } from '../../parts/dialog.tsx';
import { FlowButton } from '../../parts/events.tsx';
import { Card, Details, Facts, Page } from '../../parts/page.tsx';
import { Empty, Loaded, Notice } from '../../parts/states.tsx';
import { type Column, Table } from '../../parts/table.tsx';
import { Bar } from '../../parts/timeline.tsx';
import { Json, RunLink, Status, Time, toneOf } from '../../parts/values.tsx';
import { Elapsed, RunStatusBadge, type Timed } from './runs.tsx';

interface RunStep extends Omit<StepRecord, 'startedAt' | 'endedAt' | 'deadline'>, Timed {
  readonly deadline?: string;
  readonly result?: unknown;
  readonly resultOmitted?: boolean;
  readonly items?: { readonly total: number; readonly answered: number };
}

interface Run extends RunSummary {
  readonly input?: unknown;
  readonly inputOmitted?: boolean;

  readonly incidents?: readonly RunIncident[];
  readonly steps: readonly RunStep[];
  readonly cursor: string | null;
}

export function RunPage({ workflow, runKey: key }: { workflow: string; runKey: string }): ReactNode {
  const query = useGet<Run>(path`/workflows/${workflow}/runs/${key}`, {
    query: { limit: 100, cursor: useParam('cursor') },
    seconds: 2,
  });
  const run = query.data;
  async function cancel(reason: string | undefined): Promise<string> {
    const { earlierReason } = await api.call<{ earlierReason?: string }>(
      'POST',
      path`/workflows/${workflow}/cancel`,
      { body: { key, reason } },
    );
    if (earlierReason) throw new Error(`The run was already being compensated: ${earlierReason}`);
    return `The cancellation of ${key} was recorded.`;
  }
  return (
    <Page
      title={key}
      up={[workflow, href(['workflows', workflow])]}
      badge={run && <RunStatusBadge run={run} />}
      about={
        run && (
          <>
            {run.number && `Run ${run.number} of this key. `}Started <Time of={run.startedAt} />,{' '}
            {run.endedAt ? 'took' : 'open for'} <Elapsed of={run} />
          </>
        )
      }
      actions={
        <>
          {run?.parent && (
            <Link href={href(['workflows', run.parent.workflow, run.parent.key])}>Calling run</Link>
          )}
          {run?.correlationId && <FlowButton id={run.correlationId} />}
          {run && !run.endedAt && !run.compensating && (
            <Confirm
              label="Cancel run"
              question={`Cancel run ${key} of ${workflow}?`}
              destructive
              asksReason
              act={cancel}
            >
              It stops, and the steps that it has finished are compensated. A step with no compensation stays
              done.
              {run.incidents?.length ? ' That waits until its open incidents are resolved.' : ''}
            </Confirm>
          )}
        </>
      }
    >
      <Loaded query={query}>{(loaded) => <RunDetail run={loaded} />}</Loaded>
    </Page>
  );
}

function RunDetail({ run }: { run: Run }): ReactNode {
  const { steps, reason, incidents = [], cursor } = run;
  const number = Number(useParam('step'));
  const chosen = steps.find((step) => step.number === number) ?? steps.findLast((step) => !step.endedAt);
  return (
    <>
      {reason && <Notice tone="warn">{reason}</Notice>}
      {run.notUndone && (
        <Notice tone="warn">These steps were carried out and not undone: {run.notUndone.join(', ')}.</Notice>
      )}
      {incidents.map(({ id, step }) => (
        <Notice key={id} tone="warn">
          {step ? `Step ${step}` : 'The run'} is held by an incident.{' '}
          <Link href={href(['incidents', id])}>Open the incident</Link>
        </Notice>
      ))}
      <div className="split">
        <Card flush>
          <Table
            rows={steps}
            columns={stepColumns(run)}
            keyOf={(step) => String(step.number)}
            hrefOf={(step) => here({ step: step.number })}
            selected={String(chosen?.number)}
            cursor={cursor}
            empty={<Empty icon="workflow" title="No step has begun yet" />}
          />
        </Card>
        <Details of={useParam('step')}>
          {chosen && <StepDetail step={chosen} />}
          <DataCard title="Result" value={run.result} omitted={run.resultOmitted} />
          <DataCard title="Input" value={run.input} omitted={run.inputOmitted} />
        </Details>
      </div>
    </>
  );
}

const tooLarge = <p className="muted">It is too large to show here. The run has all of it.</p>;

function DataCard({
  title,
  value,
  omitted,
}: {
  title: string;
  value: unknown;
  omitted?: boolean;
}): ReactNode {
  if (omitted) return <Card title={title}>{tooLarge}</Card>;
  return (
    value !== undefined &&
    value !== null && (
      <Card title={title}>
        <Json of={value} />
      </Card>
    )
  );
}

/** The axis ends at the last thing that happened, so that a long wait does not squeeze the steps before it. */
function stepColumns({ startedAt, steps }: Run): Column<RunStep>[] {
  const offset = (time: string): number => Date.parse(time) - Date.parse(startedAt);
  const last = Math.max(1, ...steps.map((step) => offset(step.endedAt ?? step.startedAt)));
  const totalMs = steps.every((step) => step.endedAt) ? last : last * 1.25;
  return [
    {
      title: 'Step',
      cell: ({ number, name, kind }) => (
        <>
          <span className="sequence">{number}</span>
          {name} <small>{kind}</small>
        </>
      ),
    },
    { title: 'Status', cell: ({ status }) => <Status of={status} /> },
    {
      title: 'Timeline',
      style: 'fill minor',
      cell: (step) => (
        <Bar
          tone={toneOf(step.status)}
          fromMs={offset(step.startedAt)}
          toMs={step.endedAt ? offset(step.endedAt) : totalMs}
          totalMs={totalMs}
        />
      ),
    },
    { title: 'Duration', style: 'number minor', cell: (step) => <Elapsed of={step} /> },
  ];
}

function StepDetail({ step }: { step: RunStep }): ReactNode {
  const { name, status, type, startedAt, endedAt, deadline, refusal, result, resultOmitted, task, run } =
    step;
  return (
    <Card title={name} actions={<Status of={status} />}>
      <Facts
        of={{
          Message: type,
          Items: step.items && `${step.items.answered} of ${step.items.total} answered`,
          Started: <Time of={startedAt} />,
          Deadline: deadline && !endedAt && <Time of={deadline} />,
          Refusal: refusal && `${refusal.code}: ${refusal.detail}`,
          Result: resultOmitted && tooLarge,
          Task: task && (
            <Link href={href(['tasks', task])}>{endedAt ? 'See the task' : 'Answer the task'}</Link>
          ),
          Run: run && <RunLink of={run} />,
        }}
      />
      {result !== undefined && result !== null && <Json of={result} />}
    </Card>
  );
}
