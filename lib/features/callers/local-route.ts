import * as z from 'zod/mini';
import { type Route, route } from '../../http/route.ts';
import { authOf } from '../../model/auth.ts';
import { notFound } from '../../model/errors.ts';
import { localToken } from './local-tokens.ts';
import { authenticate } from './tokens.ts';

const MAX_SECONDS = 30 * 86_400;

/** Only a local server has this route. Like its other routes for operators, no page of another origin can call it. */
export const localTokenRoute: Route = route({
  method: 'POST',
  path: '/local-tokens',
  access: 'operate',
  summary: 'Make a token that only this server accepts',
  body: z.object({
    claims: z.looseObject({ sub: z.string().check(z.minLength(1)) }),
    seconds: z._default(z.int().check(z.minimum(1), z.maximum(MAX_SECONDS)), 86_400),
  }),
  async handle({ body: { claims, seconds } }, { runtime, app }) {
    const auth = authOf(app);
    if (!auth) throw notFound('no-auth', 'Nobody can sign in, because the app does not declare `auth`');
    const token = await localToken(runtime, claims, seconds);
    const { caller, expiresAt } = await authenticate(runtime, auth, token);
    return { token, caller, expiresAt: new Date(expiresAt).toISOString() };
  },
});
