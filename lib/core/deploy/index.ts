export { checkDeploy, pastStreams } from './check.ts';
export { type DeployStep, finishDeploy } from './deploy.ts';
export { storedEvents } from './stored-events.ts';
export { oldVersionRuns, unfinishedOn } from './unfinished.ts';
