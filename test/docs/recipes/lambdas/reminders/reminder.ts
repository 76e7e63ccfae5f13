// lambdas/reminders/reminder.ts
import { aggregate, domain } from 'baton-events';
import * as z from 'zod/mini';

const reminders = domain('reminders');
const named = z.object({ id: z.string() });
const timed = z.object({ id: z.string(), at: z.iso.datetime() });

export const SetReminder = reminders.command('SetReminder', { key: 'id', data: timed, open: true });
export const CancelReminder = reminders.command('CancelReminder', { key: 'id', data: named, open: true });
export const CheckReminder = reminders.command('CheckReminder', { key: 'id', data: timed });

export const ReminderSet = reminders.event('ReminderSet', { stream: 'reminder', data: timed });
export const ReminderCancelled = reminders.event('ReminderCancelled', { stream: 'reminder', data: named });
export const ReminderDue = reminders.event('ReminderDue', { stream: 'reminder', data: named });

export default aggregate({
  stream: 'reminder',
  on: [SetReminder, CancelReminder, CheckReminder],
  events: [ReminderSet, ReminderCancelled, ReminderDue],
  sends: [CheckReminder],
  initial: { at: '' },
  decide({ at }, { type, data }) {
    if (type === 'SetReminder') return [ReminderSet(data), CheckReminder(data, { deliverAt: data.at })];
    if (type === 'CancelReminder') return ReminderCancelled(data);
    return data.at === at ? ReminderDue({ id: data.id }) : undefined;
  },
  evolve: (_state, { type, data }) => ({ at: type === 'ReminderSet' ? data.at : '' }),
});
