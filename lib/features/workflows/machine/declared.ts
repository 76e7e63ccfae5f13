import { type App, type Declared, declaredOfKind } from '../../../model/app.ts';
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
