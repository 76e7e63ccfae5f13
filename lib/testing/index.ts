export type { EraseOptions, ErasureReport, SubjectData } from '../client/erasure.ts';
export type { Failure } from '../core/ports/error-text.ts';
export type { LogLine } from '../core/ports/ports.ts';
export type { Receipt } from '../core/publish/publication.ts';
export type { RunStatus } from '../features/workflows/runs/status.ts';
export { loadApp } from '../toolchain/load-app.ts';
export type { CallerDriver, CallerTask } from './as-caller.ts';
export type { Driver, Incident, RequestOptions } from './driver.ts';
export type { Duration } from './duration.ts';
export type { HeaderFields, Http, HttpAnswer } from './http.ts';
export { type TestNetwork, testNetwork } from './network.ts';
export type { Replacements } from './replacements.ts';
export type { Fault } from './simulation/faults.ts';
export type { Random } from './simulation/random.ts';
export type { Simulation } from './simulation/run.ts';
export {
  SimulationFailure,
  type SimulationOptions,
  type SimulationReport,
  simulate,
} from './simulation/simulate.ts';
export type { AppSource } from './source.ts';
export type { SpecOptions } from './spec/harness.ts';
export {
  type HandlerSpec,
  type MessageOf,
  type MessagesIn,
  type RefusalCodeOf,
  type ReplyTo,
  type Spec,
  spec,
  type WorkflowSpec,
} from './spec/spec.ts';
export type { Emitted, Happened, Verdict } from './spec/verdict.ts';
export type { Replies, RunInput, WorkflowSpecOptions } from './spec/workflow.ts';
export { type TestApp, type TestAppOptions, testApp } from './test-app.ts';
