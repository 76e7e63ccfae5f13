import { processor } from 'baton-events';
import { Greet, Rate } from './messages.ts';
import singers from './singers.ts';

export default processor({
  on: [Greet, Rate],
  reads: { singers },
  async handle({ type, data }, context) {
    const name = (await context.singers.get(data.singer))?.name ?? 'nobody';
    return type === 'Greet' ? Greet.reply(`Meet ${name} in Leeds`) : Rate.reply({ name, fee: 4711 });
  },
});
