import { App } from 'aws-cdk-lib';
import { expect, it } from 'vitest';
import { Baton } from '../../../lib/targets/cdk/index.ts';
import { CAFE_FOLDER } from '../../behaviour/callers.ts';
import { cafeWith } from '../../features/callers/cafe.ts';

it.each(['http://127.0.0.1:9000', 'https://localhost'])(
  'refuses to deploy an app whose issuer is %s',
  (issuer) => {
    const synthesize = () =>
      new Baton(new App(), 'Baton', { folder: CAFE_FOLDER, app: cafeWith({ issuer }) });
    expect(synthesize).toThrow(`cafe/auth.ts: the issuer ${issuer} is on this machine`);
  },
);
