import { auth, defineApp } from 'baton-events';
import { expect, it } from 'vitest';
import { checkServiceAudience } from '../../../lib/targets/cdk/checks.ts';

const issuer = 'https://issuer.test';
const app = defineApp({ 'shop/auth.ts': { default: auth({ issuer, audience: ['web', 'phone'] }) } });
const check = (serviceJwt) => () => checkServiceAudience({ folder: 'lambdas', serviceJwt }, app);

it("refuses to take customers' tokens for those of services", () => {
  expect(check({ issuer, audience: ['backend', 'phone'] })).toThrow('the audience "phone" of shop/auth.ts');
});

it('lets services have another audience or another issuer', () => {
  expect(check({ issuer, audience: ['backend'] })).not.toThrow();
  expect(check({ issuer: 'https://services.test', audience: ['web'] })).not.toThrow();
  expect(check(undefined)).not.toThrow();
});
