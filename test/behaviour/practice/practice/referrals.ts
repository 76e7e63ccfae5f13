import { source } from 'baton-events';
import { Referred, visit } from './messages.ts';

export default source({
  pattern: { source: ['hospital'] },
  detail: visit,
  emits: [Referred],
  handle({ detail }, { attempt }) {
    if (attempt === 1) throw new Error(`Cannot reach ${detail.email}`);
    return Referred(detail);
  },
});
