export { appNameProblems, jsonProblems } from './checks.ts';
export { codeFingerprint } from './fingerprint.ts';
export { planForwarders } from './forwarders.ts';
export { limitGrants, withLimitsPlanned } from './limits.ts';
export {
  concurrencyOption,
  descriptionOption,
  eventList,
  functionOptions,
  handlerOptions,
  keepOption,
  lambdaOption,
  loggerOption,
  messageList,
  progressOption,
  readsOption,
  retiredOptions,
  subscriberOptions,
  throttleOption,
  usesOption,
  waitOption,
} from './options.ts';
export {
  appendGrants,
  checkpointStreams,
  functionFor,
  listeningProblems,
  mergeGrants,
  nodeFor,
  type Planner,
  type PlanPart,
  readableOf,
  serviceGrants,
  streamsOf,
  typesOf,
  workerGrants,
} from './parts.ts';
export { type PlanOptions, planWith } from './plan.ts';
export { inboxGrants } from './routing.ts';
export {
  anything,
  flag,
  func,
  is,
  listOf,
  message,
  number,
  oneOf,
  optional,
  options,
  present,
  record,
  recordOf,
  type Shape,
  schema,
  text,
} from './shapes.ts';
