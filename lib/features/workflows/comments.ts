import type { TaskState } from './graph.ts';

/** What a state does, in words, for whoever reads the machine without its source. */
export function commentOn({ action, guards }: TaskState): string {
  return `${guards.length > 0 ? 'If its test holds: ' : ''}${deedOf(action)}`;
}

/** The seconds that a state may wait, where its step fixes them. */
export function fixedSecondsOf(action: TaskState['action']): number | undefined {
  const seconds = action.kind === 'sleep' ? action.time : 'seconds' in action && action.seconds;
  return typeof seconds === 'number' ? seconds : undefined;
}

function deedOf(action: TaskState['action']): string {
  const seconds = fixedSecondsOf(action);
  const time = seconds === undefined ? 'a time that the run works out' : `${seconds} seconds`;
  switch (action.kind) {
    case 'send':
    case 'each': {
      const each = action.kind === 'each' ? ' for each item' : '';
      const undo = action.compensate ? `, undone by ${action.compensate.command.type}` : '';
      return `Send ${action.type.type}${each}${undo}`;
    }
    case 'publish':
      return `Publish ${action.type.type}`;
    case 'wait':
      return `Wait for ${action.type.type}, up to ${time}`;
    case 'ask':
      return `Wait for a person's answer, up to ${time}`;
    case 'sleep':
      return `Sleep for ${time}`;
    case 'call':
      return `Run workflow ${action.workflow.name}`;
    case 'fail':
      return 'Fail the run';
    case 'again':
      return `Go back, for up to ${action.atMost} rounds in all`;
    case 'pass':
      return 'Go on';
  }
}
