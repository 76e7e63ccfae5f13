import { processor } from 'baton-events';
import { Recall, Withdraw } from './messages.ts';

export default processor({
  on: [Recall, Withdraw],
  handle({ type, data }) {
    if (type === 'Withdraw') return undefined;
    return data.chair === 'far' ? Recall.refuse('moved', `${data.note} has moved`) : Recall.reply(data.note);
  },
});
