// Topics, their subscriptions and reply queues. Start with stored.ts for the data, and routes.ts for the API.
//
//   publishing/     puts events into topics: from callers, from the app, and after a delay
//   schemas/        checks a topic's JSON Schema, and events against it
//   reading/        reads a topic forwards and backwards, and finds positions in it
//   subscriptions/  makes, moves, describes and wakes subscriptions of both kinds
//   pull/           leases events to consumers
//   push/           calls webhooks
//   removal/        expires events, and deletes topics

export { deployTopics, topicProblems } from './deploy.ts';
export { topicEraser } from './erase.ts';
export { checkedName, pageOf } from './names.ts';
export { topicPlanner } from './plan.ts';
export { type Destination, topicPublication } from './publishing/publication.ts';
export { leaseTableOf } from './pull/lease-table.ts';
export { extendOrder, isPast, orderedUpTo, segmentsFrom } from './reading/order.ts';
export { findById } from './reading/positions.ts';
export { topicStub } from './removal/commits.ts';
export { DELETE_TOPIC, removeTopic } from './removal/delete.ts';
export { expireTopics, recordExpiredUpTo } from './removal/expire.ts';
export { undeleteReplyBlobs } from './reply-blobs.ts';
export { replyToQueue } from './reply-queues.ts';
export { topicRoutes } from './routes.ts';
export { dataCheck } from './schemas/data-check.ts';
export {
  copyClaim,
  expiredIn,
  logsOf,
  pushersOf,
  SUBSCRIPTIONS,
  type Subscription,
  subscriberIdOf,
  type TopicRecord,
  topicOfStream,
  topicPartitions,
  topicStream,
} from './stored.ts';
export { describeSubscription } from './subscriptions/describe.ts';
export { follows, planOf } from './subscriptions/subscription.ts';
export { sweepTopics } from './subscriptions/sweep.ts';
export { topicWakeups } from './subscriptions/wakeups.ts';
export { describeTopic, endOf, findTopic, putTopic, readTopic, topicLimits } from './topic.ts';
