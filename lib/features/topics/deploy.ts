import { isRetired, readDeployed } from '../../core/deploy/index.ts';
import type { Deployment } from '../../core/runtime/index.ts';
import { valuesIn } from '../../core/store/index.ts';
import { type App, declaredOfKind } from '../../model/app.ts';
import type { Topic } from '../../model/topics/topic.ts';
import { sealPlainSecrets } from './push/credentials.ts';
import { SUBSCRIPTIONS, type Subscription } from './stored.ts';
import { deletionConflict, findTopic, putTopic, settingsConflict, type TopicSettings } from './topic.ts';

export function declaredTopics(app: App): (TopicSettings & { file: string })[] {
  return declaredOfKind<Topic>(app, 'topic').map(({ id, file, definition }) => {
    const { name = id, partitions, schema = null, keep = null, open } = definition;
    return { name, partitions, schema, keep, declared: { id, open }, file };
  });
}

/** Lists the conflicts between the app's topics and the stored ones. Each message starts with the topic's file. */
export async function topicProblems({ runtime, app }: Deployment): Promise<string[]> {
  const problems = declaredTopics(app).map(async (settings) => {
    const stored = await findTopic(runtime, settings.name);
    const conflict = stored
      ? settingsConflict(stored, settings)
      : await deletionConflict(runtime, settings.name);
    return conflict ? [`${settings.file}: ${conflict}`] : [];
  });
  return [...(await Promise.all(problems)).flat(), ...(await nameProblems({ runtime, app }))];
}

/** A topic with a new name is a new topic, and the subscriptions of the old one would get nothing more. */
async function nameProblems({ runtime, app }: Pick<Deployment, 'runtime' | 'app'>): Promise<string[]> {
  const topics = declaredOfKind<Topic>(app, 'topic');
  const { subscribers = {} } = (topics.length > 0 && (await readDeployed(runtime))?.wiring) || {};
  const problems: string[] = [];
  for (const { id, file, definition } of topics) {
    const { name = id } = definition;
    const former = subscribers[id]?.storesUnder ?? name;
    if (declaredTopics(app).some((one) => one.name === former) || isRetired(app, id)) continue;
    const all = await valuesIn<Subscription>(runtime, SUBSCRIPTIONS);
    const follower = all.find((one) => one.topics.some((topic) => topic.name === former));
    if (follower)
      problems.push(
        `${file}: the topic's name changes from ${former} to ${name}, so subscription ${follower.name} would get no more events. Keep the name, delete the subscription or, to accept that, add a file with \`export default retired({ subscriber: '${id}' })\`.`,
      );
  }
  return problems;
}

/** A topic whose file is removed keeps its events, its `keep` and its subscriptions. */
export async function deployTopics({ runtime, app }: Deployment): Promise<void> {
  await Promise.all(declaredTopics(app).map((settings) => putTopic(runtime, settings)));
  await sealPlainSecrets(runtime);
}
