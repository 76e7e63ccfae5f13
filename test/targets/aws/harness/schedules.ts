import type { Cloud } from './cloud.ts';
import type { Queues } from './queues.ts';

/** The latest that Scheduler promises. */
const LATE_MS = 59_000;

/** moto stores schedules and never fires them. */
export function fireSchedules(cloud: Cloud, queues: Queues): void {
  cloud.gateway.use(async (call, next) => {
    const answer = await next();
    if (call.service !== 'scheduler' || answer.status !== 200) return answer;
    const { ScheduleExpression, Target } = call.input;
    cloud.timeline.at(Date.parse(`${ScheduleExpression.slice('at('.length, -1)}Z`) + LATE_MS, async () => {
      if (await cloud.permits(Target.RoleArn, [{ action: 'sqs:SendMessage', resource: Target.Arn }]))
        await queues.send(Target.Arn, { MessageBody: Target.Input });
    });
    return answer;
  });
}
