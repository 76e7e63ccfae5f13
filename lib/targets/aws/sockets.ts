import {
  ApiGatewayManagementApiClient,
  DeleteConnectionCommand,
  PostToConnectionCommand,
} from '@aws-sdk/client-apigatewaymanagementapi';
import type { Sockets } from '../../core/ports/sockets.ts';
import { clientOptions, ignoring } from './calls.ts';
import { SOCKET_URL_VARIABLE, variable } from './naming.ts';

const ifEnded = ignoring('GoneException');

export function create(): Sockets {
  // Connections are managed over HTTPS, at the address that clients connect to.
  const endpoint = variable(SOCKET_URL_VARIABLE).replace(/^ws/, 'http');
  const client = new ApiGatewayManagementApiClient({ ...clientOptions, endpoint });
  return {
    async send(ConnectionId, Data) {
      const sent = await client.send(new PostToConnectionCommand({ ConnectionId, Data })).catch(ifEnded);
      return sent !== undefined;
    },
    async close(ConnectionId) {
      await client.send(new DeleteConnectionCommand({ ConnectionId })).catch(ifEnded);
    },
  };
}
