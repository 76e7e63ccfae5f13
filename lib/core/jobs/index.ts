export {
  JOB_INDEX,
  type Job,
  type JobKind,
  type JobKinds,
  type JobStep,
  jobKey,
  newJob,
  putJob,
  readJob,
  type Sweep,
  startJob,
} from './job.ts';
export { jobRunner } from './runner.ts';
