import { LOCAL_SOCKET_PATH } from '../../core/ports/index.ts';
import type { Route } from '../../http/route.ts';
import type { App } from '../../model/app.ts';
import { callerRoute } from '../callers/index.ts';
import { planSocket } from './plan.ts';

/** An app with no live view has none. */
export function liveRoutes(app: App): Route[] {
  if (!planSocket(app)) return [];
  return [
    callerRoute({
      method: 'GET',
      path: '/me/live',
      summary: 'The URL of the WebSocket that tells of changes to live views',
      handle: ({ url }, { runtime }) => ({
        url: runtime.settings.socketUrl ?? `ws://${url.host}${LOCAL_SOCKET_PATH}`,
      }),
    }),
  ];
}
