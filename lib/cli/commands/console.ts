import { authoriser } from '../../client/auth.ts';
import { signForAws, transport } from '../../client/node.ts';
import type { TransportOptions } from '../../client/transport.ts';
import { withConsole } from '../../console/serve.ts';
import { messageOf } from '../../core/ports/error-text.ts';
import type { Api } from '../../http/api.ts';
import { PATH_HEADER } from '../../http/path.ts';
import { problemResponse } from '../../http/problem.ts';
import { serveLocally } from '../../targets/embedded/server.ts';
import { addressOf, type Target, withTarget } from '../connection.ts';
import { DEFAULT_PORT, examples, portOption } from '../options.ts';
import type { Define } from '../program.ts';
import { onStop } from '../serve/stop.ts';

export const define: Define = (command, terminal) => {
  command.addOption(portOption(DEFAULT_PORT + 1));
  withTarget(command)
    .addHelpText('after', examples('baton console --stage prod --profile operator'))
    .action(async (options: Target & { port: number }) => {
      const address = await addressOf(options);
      // This call reports missing credentials once at the start, instead of on every page.
      await transport({ ...address, attempts: 2 }).call('GET', '/subscribers');
      const server = await serveLocally(withConsole(signingProxy(address)), options.port);
      const url = `${server.url}/console/`;
      terminal.result({ url, api: address.url }, () =>
        terminal.print(`The console of ${address.url} is listening on `, ['cyan', url]),
      );
      await new Promise<void>(onStop);
      await server.close();
    });
};

/** Forwards each request to the stage's API with the operator's credentials, which the browser never sees. */
function signingProxy(address: TransportOptions): Api {
  const base = new URL(address.url);
  const authorise = authoriser(base, address, signForAws);
  return async (request) => {
    const { pathname, search } = new URL(request.url);
    const url = new URL(base.href.replace(/\/$/, '') + pathname + search.replaceAll('+', '%20'));
    const { method } = request;
    const body = request.body ? new Uint8Array(await request.arrayBuffer()) : undefined;
    try {
      const own = picked(request.headers, ['content-type', 'idempotency-key', PATH_HEADER]);
      const headers = await authorise({ method, url, headers: own, body });
      const answer = await fetch(url, { method, headers, body, redirect: 'manual' });
      const passed = picked(answer.headers, ['content-type', 'retry-after']);
      return new Response(answer.body, { status: answer.status, headers: passed });
    } catch (error) {
      const message = `No answer from ${base.href}: ${messageOf(error)}`;
      return problemResponse({ status: 502, code: 'unreachable', message });
    }
  };
}

function picked(headers: Headers, names: readonly string[]): Record<string, string> {
  return Object.fromEntries([...headers].filter(([name]) => names.includes(name)));
}
