import { type ReactNode, useEffect } from 'react';
import type { LogId } from '../../../../core/store/keys.ts';
import { path, useGet } from '../../api.ts';
import { setParams, useParam } from '../../location.ts';
import { TextField } from '../../parts/inputs.tsx';
import { Card } from '../../parts/page.tsx';
import { Loaded } from '../../parts/states.tsx';
import { Json } from '../../parts/values.tsx';

/** Shows an aggregate's state after the chosen event, or at a time. The time is in UTC, like the times of events. */
export function StateCard({ log: { stream, key }, sequence }: { log: LogId; sequence?: number }): ReactNode {
  const time = useParam('time') ?? '';
  const at: string | null = time && new Date(`${time}Z`).toJSON();
  const query = useGet<{ sequence: number; state: unknown }>(path`/states/${stream}/${key}`, {
    query: at ? { at } : { sequence },
    seconds: 30,
  });
  const after = query.data?.sequence;
  useEffect(() => {
    // The list moves to the last event before that time.
    if (at && after !== undefined && after !== sequence) setParams({ at: String(after), after: null });
  }, [at, after, sequence]);
  return (
    <Card title={titleOf(after)}>
      <Loaded query={query}>{({ state }) => <Json of={state} />}</Loaded>
      <TextField
        label="Or at a time"
        hint="in UTC"
        type="datetime-local"
        step={0.001}
        value={time}
        onChange={(typed) => setParams({ time: typed })}
      />
    </Card>
  );
}

function titleOf(sequence: number | undefined): string {
  if (sequence === undefined) return 'State';
  return sequence > 0 ? `State after event ${sequence}` : 'State before the first event';
}
