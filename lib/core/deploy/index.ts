export { checkDeploy } from './check.ts';
export { DEPLOY_MS, type DeployStep, finishDeploy, startDeploy } from './deploy.ts';
export { isRetired, mayHaveCorrections } from './losses.ts';
export { noteKey, pastStreams, readDeployed } from './stored.ts';
export { storedEvents } from './stored-events.ts';
export { FIND_STRANDED, findStranded } from './stranded.ts';
export { hasNoProgress, oldVersionRuns, unfinishedOn } from './unfinished.ts';
