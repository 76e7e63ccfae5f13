import validate from 'asl-validator';
import { StateMachine } from 'aws-local-stepfunctions';
import fc from 'fast-check';
import { expect, it, vi } from 'vitest';
import { planApp } from '../../../lib/compose/plan.ts';
import { flowOf } from '../../../lib/model/workflows/flow.ts';
import { everyStep } from '../../../lib/model/workflows/steps.ts';
import { transitionsOf } from '../../bench/features/workflows.ts';
import { referenceApp } from '../../support/run.ts';
import { Do, jobApp, runJob, undone, what } from './support.ts';

// The second interpreter needs this, and Node 20 lacks it.
Promise.withResolvers ??= () => {
  const resolvers = {};
  const promise = new Promise((resolve, reject) => Object.assign(resolvers, { resolve, reject }));
  return { promise, ...resolvers };
};

it('compiles every reference workflow to a valid machine', async () => {
  const { machines } = planApp(await referenceApp());
  expect(machines.length).toBeGreaterThanOrEqual(3);
  for (const { definition } of machines) expect(validate(definition).errorsText()).toBe('');
});

it("says in a machine what each step does, and gives each task its step's deadline and a day", async () => {
  const { definition } = planApp(await referenceApp()).machines.find(({ id }) => id.startsWith('orders.'));
  expect(definition.States['parallel 1'].Branches[1].States).toMatchObject({
    payment: { Comment: 'Send ApplyPayment, undone by RefundPayment', TimeoutSeconds: 86_400 },
    newCard: { Comment: 'Wait for UpdateCard, up to 604800 seconds', TimeoutSeconds: 8 * 86_400 },
  });
});

it('spends at most a transition for each command and parallel block, and three more', async () => {
  expect(await transitionsOf()).toEqual({
    order: { transitions: 14, budget: 15 },
    'checked-trade': { transitions: 6, budget: 7 },
    'approved-trade': { transitions: 7, budget: 7 },
  });
});

const { flow: flows } = fc.letrec((tie) => {
  const some = fc.array(tie('block'), { minLength: 1, maxLength: 2 });
  const any = fc.array(tie('block'), { maxLength: 2 });
  return {
    flow: fc.array(tie('block'), { minLength: 1, maxLength: 3 }),
    block: fc.oneof(
      { maxDepth: 3, depthSize: 'medium' },
      fc.constant({ kind: 'send' }),
      fc.constant({ kind: 'sleep' }),
      fc.record({ kind: fc.constant('parallel'), branches: fc.array(some, { minLength: 2, maxLength: 3 }) }),
      fc.record({ kind: fc.constant('branch'), holds: fc.boolean(), yes: any, no: any }),
      fc.record({ kind: fc.constant('repeat'), body: some }),
      fc.record({ kind: fc.constant('recover'), body: any }),
    ),
  };
});

/** Builds the workflow, with the commands that reading its source says it sends. Every loop runs twice. */
function build(blocks, names = { count: 0 }) {
  const parts = blocks.map((block) => {
    const name = `s${++names.count}`;
    const inner = (list) => build(list, names);
    switch (block.kind) {
      case 'send':
        return { add: (flow) => flow.send(name, Do, what(name), undone), sent: [name] };
      case 'sleep':
        return { add: (flow) => flow.sleep(name, 0), sent: [] };
      case 'parallel': {
        const sides = block.branches.map(inner);
        return {
          add: (flow) => flow.parallel(...sides.map(({ add }) => add)),
          sent: sides.flatMap(({ sent }) => sent),
        };
      }
      case 'branch': {
        const [yes, no] = [inner(block.yes), inner(block.no)];
        return {
          add: (flow) => flow.branch(() => block.holds, yes.add, no.add),
          sent: (block.holds ? yes : no).sent,
        };
      }
      case 'repeat': {
        const body = inner(block.body);
        const add = (flow) =>
          flow.repeat((round) => body.add(round).send(name, Do, what(name), { compensate: false }), {
            until: (run) => run[name] % 2 === 0,
          });
        return { add, sent: [...body.sent, name, ...body.sent, name] };
      }
      default: {
        const body = inner(block.body);
        return {
          add: (flow) =>
            flow.send(name, Do, what('refused'), { compensate: false, recover: body.add, retry: what(name) }),
          sent: [...body.sent, name],
        };
      }
    }
  });
  return {
    add: (flow) => parts.reduce((before, { add }) => add(before), flow),
    sent: parts.flatMap(({ sent }) => sent),
  };
}

/** For each state, the states that its branch entered before it. Branches may interleave in any way. */
function pathsOf(flow, entered, paths = {}) {
  paths[flow.StartAt] = entered.filter((state) => state in flow.States);
  for (const { Branches = [] } of Object.values(flow.States))
    for (const branch of Branches) pathsOf(branch, entered, paths);
  return paths;
}

it('takes the path that the source describes, and that aws-local-stepfunctions takes given the same answers', async () => {
  const definitions = [];
  const property = fc.asyncProperty(flows, fc.boolean(), async (blocks, fails) => {
    const { add, sent } = build(blocks);
    fc.pre(everyStep(add(flowOf()).blocks).length > 0);
    const steps = fails ? (flow) => add(flow).parallel((side) => side.fail('stop', 'Enough')) : add;
    const counts = {};
    const reply = (name) => {
      counts[name] = (counts[name] ?? 0) + 1;
      return counts[name];
    };
    const job = await runJob(jobApp(steps, { reply }));
    job.refuses.add('refused');
    const send = vi.spyOn(job.runtime.queues, 'send');
    const succeed = vi.spyOn(job.runtime.workflows, 'succeed');
    const fail = vi.spyOn(job.runtime.workflows, 'fail');
    await job.start();
    const { status } = await job.status();
    const [{ id, definition }] = job.plan.machines;
    const execution = await job.runtime.workflows.describe(id, (await job.stored()).execution);
    await job.close();

    expect([status, execution.status]).toEqual([fails ? 'compensated' : 'succeeded', 'succeeded']);
    expect(job.done.slice(0, sent.length).toSorted()).toEqual(sent.toSorted());
    definitions.push(definition);

    const messages = send.mock.calls.flatMap(([wakeups]) => wakeups).map(({ message }) => message);
    const tasks = messages.filter(({ kind }) => kind === 'task');
    const entered = [];
    const unused = [...tasks];
    const handle = ({ MessageBody: { state, lap } }) => {
      entered.push(state);
      const [task] = unused.splice(
        unused.findIndex((found) => found.state === state),
        1,
      );
      expect(task).toMatchObject({ state, lap });
      const answerIn = ({ mock }) => mock.calls.find(([token]) => token === task.token);
      if (answerIn(fail)) throw Object.assign(new Error(), { name: answerIn(fail)[1] });
      return answerIn(succeed)[1];
    };
    const taskResourceLocalHandlers = new Proxy({}, { get: () => handle });
    const options = { overrides: { taskResourceLocalHandlers }, context: { Task: { Token: 'token' } } };
    await new StateMachine(definition, { validationOptions: { noValidate: true } }).run(
      messages.find(({ kind }) => kind === 'start').data,
      options,
    ).result;
    expect(pathsOf(definition, entered)).toEqual(
      pathsOf(
        definition,
        tasks.map(({ state }) => state),
      ),
    );
  });
  const numRuns = Number(process.env.PROPERTY_RUNS ?? 30);
  await fc.assert(property, { seed: 4, numRuns });

  // The validator is slow, so it gets the largest tenth.
  definitions.sort((a, b) => JSON.stringify(b).length - JSON.stringify(a).length);
  for (const definition of definitions.slice(0, numRuns / 10))
    expect(validate(definition).errorsText()).toBe('');
});

it('keeps the shape of a workflow from release to release, because stored runs are tied to it', () => {
  const { app } = jobApp((flow) =>
    flow
      .parallel((side) =>
        side.send('a', Do, what('a'), { ...undone, recover: (again) => again.sleep('b', 1) }),
      )
      .repeat(
        (round) =>
          round.branch(
            () => true,
            (yes) => yes.sleep('c', 1),
          ),
        { until: () => true },
      ),
  );
  expect(planApp(app).machines[0].id).toMatchInlineSnapshot(`"lab.job.3f34b497"`);
});
