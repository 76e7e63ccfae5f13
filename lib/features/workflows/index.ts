// A workflow's state machine only says which step is due. The mediator, a function of ours, keeps each run in the
// store, carries out its steps and answers the machine. Each folder imports only those above it:
//   machine/    the declared steps, their graph of states, and the state machine compiled from the graph
//   runs/       what is stored (`stored*.ts`), the mediator's messages, and one atomic update of a run
//   deadlines/  whether every message that was in time for a wait has arrived
//   steps/      what each kind of step does, and compensation
//   advance/    takes a batch of messages and moves a run on; start reading at `advance.ts`
//   erasure/    takes one person's data out of the stored runs
//   planning/   checks of the declarations, and the functions, machines and grants that they need
//   api/        the routes, and what an incident means for a run
// The two `*-handler.ts` files are the entry points of the functions.
export { aftermathOfHold, assertEditable } from './api/holds.ts';
export { type Involvement, involvementOf } from './api/incidents.ts';
export { answerOwnTask, listOwnTasks } from './api/own-tasks.ts';
export { workflowRoutes } from './api/routes.ts';
export { indexPaging } from './api/tasks.ts';
export { BACKFILL, backfill } from './deadlines/backfill.ts';
export { announceBackfill, startBackfill } from './deadlines/deploy.ts';
export { workflowDeployProblems } from './deploy.ts';
export { workflowEraser } from './erasure/eraser.ts';
export { routesToRuns } from './erasure/stranded.ts';
export { deployRunExpiry, expireRuns } from './expiry.ts';
export { bufferedTypes, findWorkflow } from './machine/declared.ts';
export type { NodeWithAudience } from './planning/audience.ts';
export { ownTaskGrants } from './planning/own-tasks.ts';
export { workflowPlanner } from './planning/plan.ts';
export { awaitingKeys } from './runs/buffer.ts';
export { endedRunOf, putEndedRun } from './runs/ended.ts';
export { listenerOf, type RunName, runName, runPartition } from './runs/names.ts';
export { readRun } from './runs/run.ts';
export { earlierRuns } from './runs/start-again.ts';
export { isCompensating } from './runs/status.ts';
export { IN_FLIGHT, type Run, runIndex, statusOf } from './runs/stored.ts';
export { ALL_BUFFERED } from './runs/stored-buffer.ts';
export { OPEN_TASKS } from './runs/stored-tasks.ts';
export { sweepWorkflows } from './sweep.ts';
