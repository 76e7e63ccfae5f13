import { type App, type Declared, declaredOfKind } from '../../../model/app.ts';
import type { MessageType } from '../../../model/messages.ts';
import { everyStep, type Step, type WaitStep } from '../../../model/workflows/steps.ts';
import type { Workflow } from '../../../model/workflows/workflow.ts';

export function workflowsOf(app: App): Declared<Workflow>[] {
  return declaredOfKind<Workflow>(app, 'workflow');
}

export function findWorkflow(app: App, name: string): Declared<Workflow> | undefined {
  return workflowsOf(app).find(({ definition }) => definition.name === name);
}

/** The steps of every version of a workflow. */
export function stepsOf({ versions }: Workflow): Step[] {
  return versions.flatMap(({ blocks }) => everyStep(blocks));
}

export function waitsIn(workflow: Workflow): WaitStep[] {
  return stepsOf(workflow).filter((step) => step.kind === 'wait');
}

/** The types of message that are buffered for a workflow's runs. */
export function bufferedTypes(workflow: Workflow): MessageType[] {
  const { cancelOn = [], start, startAgain } = workflow;
  const awaited = waitsIn(workflow).flatMap(({ types }) => types);
  return [...new Set([...awaited, ...cancelOn, ...(start && startAgain ? [start] : [])])];
}

/** The types of message that some `waitForAny` of the workflow names. */
export function racedTypes(workflow: Workflow): MessageType[] {
  return waitsIn(workflow).flatMap(({ isRace, types }) => (isRace ? types : []));
}

/** The types with `personal` whose run a function of their data picks. */
export function keyedPersonalTypes(workflow: Workflow): MessageType[] {
  return waitsIn(workflow).flatMap(({ key, types }) => (key ? types.filter(({ personal }) => personal) : []));
}

/** What a wait is for, in words. */
export function awaitedBy({ types }: WaitStep): string {
  return types.map(({ type }) => type).join(' or ');
}
