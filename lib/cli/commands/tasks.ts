import { listed, path } from '../../client/transport.ts';
import { assertJson } from '../../core/contracts/storable.ts';
import type { ShownTask } from '../../features/workflows/api/tasks.ts';
import { connect, firstOf, type Target, withTarget } from '../connection.ts';
import { dataOf } from '../input.ts';
import { examples, limitOption } from '../options.ts';
import type { Define } from '../program.ts';
import { shortened } from '../text.ts';

export const define: Define = (command, terminal) => {
  command.addHelpText('after', examples('baton tasks', `baton tasks answer ID '{"approved":true}'`));

  withTarget(command.command('list', { isDefault: true }).description('List the open tasks'))
    .addOption(limitOption())
    .action(async (options: Target & { limit: number }) => {
      const all = listed<ShownTask>(await connect(options), '/tasks', 'tasks');
      const { items: tasks, more } = await firstOf(all, options.limit);
      terminal.result({ tasks, more }, () => {
        if (tasks.length === 0) return terminal.print('No open tasks.');
        terminal.table(
          ['ID', 'DEADLINE', 'TITLE'],
          tasks.map(({ id, deadline, title }) => [id, deadline, shortened(title, 100)]),
        );
        if (more) terminal.note('There are more. Raise --limit.');
      });
    });

  withTarget(command.command('show').description('Show a task with its data and the schema of its answer'))
    .argument('<id>', "the task's id")
    .action(async (id: string, target: Target) => {
      const task = await (await connect(target)).call<ShownTask>('GET', path`/tasks/${id}`);
      terminal.result(task, JSON.stringify(task, null, 2).split('\n'));
    });

  withTarget(command.command('answer').description('Answer a task, so that its workflow goes on'))
    .argument('<id>', "the task's id")
    .argument('<answer>', 'JSON, @file, or - for standard input')
    .action(async (id: string, answer: string, target: Target) => {
      const body = await dataOf(answer, terminal);
      assertJson(body, 'answer');
      const task = await (await connect(target)).call<ShownTask>('POST', path`/tasks/${id}`, { body });
      terminal.result(task, `Answered: ${task.title}`);
    });
};
