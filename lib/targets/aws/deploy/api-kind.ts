import { GetParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import { BatonError } from '../../../model/errors.ts';
import { clientOptions, ignoring } from '../calls.ts';
import { apiUrlParameter, type Naming, REST_STAGE } from '../naming.ts';

/** Refuses a deploy that would replace the stage's HTTP API, and so its URL, only because `api` was left out. */
export async function assertNoHttpApi(naming: Naming): Promise<void> {
  const command = new GetParameterCommand({ Name: apiUrlParameter(naming) });
  const found = await new SSMClient(clientOptions).send(command).catch(ignoring('ParameterNotFound'));
  const url = found?.Parameter?.Value;
  if (url === undefined || url.endsWith(`/${REST_STAGE}`)) return;
  throw new BatonError(
    'unsafe-deploy',
    `This stage has an HTTP API at ${url}, and the default is a REST API, which would get another URL. To keep the URL, add \`api: 'http'\` to Baton's options. To replace the API, add \`api: 'rest'\`.`,
  );
}
