import { byType } from '../../core/contracts/values.ts';
import { required } from '../../core/ports/required.ts';
import type { RunStatus } from '../../features/workflows/runs/status.ts';
import { type App, defineApp } from '../../model/app.ts';
import { auth, type Caller } from '../../model/auth.ts';
import { BatonError } from '../../model/errors.ts';
import type { Answer, AnyCommand, Envelope, MessageType, Outgoing, Refusal } from '../../model/messages.ts';
import { processor } from '../../model/processor.ts';
import type { OutputOf } from '../../model/schema.ts';
import { everyStep } from '../../model/workflows/steps.ts';
import type { Workflow } from '../../model/workflows/workflow.ts';
import type { Duration } from '../duration.ts';
import { bodyOf } from '../http.ts';
import { type TestApp, testApp } from '../test-app.ts';
import { harness, notACommand, notAllowedIn, type SpecOptions } from './harness.ts';
import { type Emitted, type Happened, type Verdict, verdict } from './verdict.ts';

/** The options of `spec` for a workflow. */
export interface WorkflowSpecOptions<Sent extends MessageType = MessageType>
  extends Pick<SpecOptions, 'key' | 'now'> {
  /**
   * For each type of command, a function that gives its reply or refusal. Default: every command succeeds, with no
   * result.
   */
  readonly replies?: Replies<Extract<Sent, AnyCommand>>;
}

/** By the type of each of these commands, a function that answers it. */
export type Replies<Commands extends AnyCommand> = string extends Commands['type']
  ? Readonly<Record<string, (data: never) => Answer>>
  : [Commands] extends [never]
    ? Readonly<Record<string, never>>
    : { readonly [C in Commands as C['type']]?: (data: OutputOf<C['schema']>) => Answer<C['type']> };

/**
 * Something that happens to a run: an event or a signal, time that passes, or a person's answer to its most urgent
 * task.
 */
export type RunInput<Type extends string = string> =
  (Outgoing & { readonly type: Type }) | { readonly after: Duration } | { readonly answer: unknown };

interface RunView {
  readonly status: RunStatus;
  readonly result?: unknown;
}

/** Runs a workflow on the embedded target, with a stand-in for the handler of each command. */
export function runWorkflow(
  workflow: Workflow,
  options: WorkflowSpecOptions,
  given: readonly RunInput[],
  last: RunInput,
  caller?: Caller,
): Verdict<RunStatus> {
  const workflows = withCallees(workflow);
  const types = workflows.flatMap(({ on, emits }) => [...on, ...emits]);
  const { store } = harness(types, options);
  let emitted: Emitted[] = [];
  let key: string | undefined;

  async function take(app: TestApp, input: RunInput, sender?: Caller): Promise<void> {
    if ('after' in input) return app.advance(input.after);
    if ('answer' in input) return answerTask(app, input.answer, sender);
    const { type, data, target } = store(input, key);
    const declared = required(byType(types).get(type), `the type ${type}`);
    if (declared.kind === 'event') {
      if (sender) throw notACommand(type);
      await app.publish(declared, data, { key: target.key });
    } else if (sender) await app.as(sender).send(declared, data);
    else await app.send(declared, data, { key: target.key });
  }

  async function run(): Promise<Happened<RunStatus>> {
    const [first] = [...given, last];
    if (!first || !('type' in first) || first.type !== workflow.start?.type) {
      const start = workflow.start?.type ?? 'another workflow, so give that one to `spec`';
      throw new BatonError('no-start', `A run of ${workflow.name} is started by ${start}`);
    }
    key = store(first).target.key;
    const record = ({ type, key, data, source }: Envelope): void => {
      if (source !== 'api') emitted.push({ type, key, data });
    };
    const app = await testApp(appAround(workflows, options, record), { now: options.now });
    try {
      let refusal: Refusal | undefined;
      for (const [index, input] of [...given, last].entries()) {
        emitted = [];
        refusal = await take(app, input, index === given.length ? caller : undefined).then(
          () => undefined,
          notAllowedIn,
        );
        const [incident] = await app.incidents();
        if (incident) throw new BatonError('incident', `${incident.event.type}: ${incident.error.message}`);
      }
      const { body } = await app.get<RunView>(`/workflows/${workflow.name}/runs/${encodeURIComponent(key)}`);
      return { emitted, result: body.result, ...(refusal && { refusal }), state: body.status };
    } finally {
      await app.close();
    }
  }
  return verdict(run(), (expected) => store(expected, key), { inOrder: false });
}

async function answerTask(app: TestApp, answer: unknown, caller?: Caller): Promise<void> {
  const [task] = (await app.get<{ tasks: { id: string }[] }>('/tasks')).body.tasks;
  if (!task) throw new BatonError('no-task', 'The run has no open task to answer');
  if (caller) {
    const person = app.as(caller);
    // `/me` hides a task from those who may not answer it.
    if ((await person.tasks()).some(({ id }) => id === task.id)) return person.answer(task.id, answer);
    throw new BatonError('not-allowed', `${caller.id} may not answer the task`, { status: 403 });
  }
  await bodyOf(app.post(`/tasks/${encodeURIComponent(task.id)}`, JSON.stringify(answer)));
  await app.settle();
}

function withCallees(workflow: Workflow): Workflow[] {
  const callees = everyStep(workflow.versions[0].blocks).flatMap((step) =>
    step.kind === 'call' ? withCallees(step.workflow) : [],
  );
  return [...new Set([workflow, ...callees])];
}

function appAround(
  workflows: readonly Workflow[],
  { replies = {} }: WorkflowSpecOptions,
  record: (message: Envelope) => void,
): App {
  const signals = workflows.flatMap(({ on }) => on.filter(({ kind }) => kind === 'command'));
  const sent = new Set(workflows.flatMap(({ emits }) => emits).filter((type) => !signals.includes(type)));
  const standIns = [...sent].map((type, index) => {
    const standIn = processor({
      on: [type as AnyCommand],
      retry: { kind: 'fixed', attempts: 1, seconds: 0 },
      handle(message) {
        record(message);
        return replies[type.type]?.(message.data as never);
      },
    });
    return [`${type.domain}/stand-in-${index}.ts`, { default: standIn }];
  });
  // A workflow may be started by another domain's event, so its domain is taken from its own commands and events.
  const own = [...signals, ...[...sent].filter(({ kind, shared }) => kind === 'event' || !shared)];
  const domain = (own[0] ?? workflows[0]?.start)?.domain;
  const files = workflows.map((one) => [`${domain}/${one.name}.ts`, { default: one }]);
  const signIn = [
    `${domain}/stand-in-auth.ts`,
    { default: auth({ issuer: 'https://spec.invalid', audience: 'spec' }) },
  ];
  return defineApp(Object.fromEntries([...standIns, ...files, signIn]));
}
