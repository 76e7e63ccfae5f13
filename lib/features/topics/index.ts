export { bookOf } from './book.ts';
export { copyClaim } from './copies.ts';
export { deployTopics, topicProblems } from './deploy.ts';
export { describeSubscription, describeTopic } from './describe.ts';
export { extendOrder, isPast, orderedUpTo, segmentsFrom } from './order.ts';
export { pageOf } from './page.ts';
export { topicPlanner } from './plan.ts';
export { findById } from './positions.ts';
export { type Destination, topicPublication } from './publication.ts';
export { replyToQueue } from './reply-queues.ts';
export { topicRoutes } from './routes.ts';
export { dataCheck } from './schema.ts';
export {
  follows,
  planOf,
  pushersOf,
  SUBSCRIPTIONS,
  type Subscription,
  subscriberIdOf,
} from './subscription.ts';
export { sweepTopics } from './sweep.ts';
export {
  checkedName,
  endOf,
  findTopic,
  logsOf,
  putTopic,
  readTopic,
  type TopicRecord,
  topicLimits,
  topicOfStream,
  topicPartitions,
  topicStream,
} from './topic.ts';
export { topicWakeups } from './wakeups.ts';
