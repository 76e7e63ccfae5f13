export { type Topic, type TopicOptions, type TopicSchema, topic } from './topic.ts';
