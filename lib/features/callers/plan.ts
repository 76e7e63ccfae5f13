import { func, lambdaOption, listOf, options, type Planner, text } from '../../core/planning/index.ts';
import { declaredOfKind } from '../../model/app.ts';
import type { Auth } from '../../model/auth.ts';

const planAuth: Planner['parts'] = (app) => {
  const [first, ...others] = declaredOfKind<Auth>(app, 'auth');
  return [{ problems: others.map(({ file }) => `${file}: auth is already declared in ${first?.file}`) }];
};

export const callerPlanner: Planner = {
  options: {
    auth: options<Auth, 'kind'>(
      {
        issuer: text,
        audience: (value, path) => (Array.isArray(value) ? listOf(text) : text)(value, path),
        origins: listOf(text),
        caller: func,
        lambda: lambdaOption,
      },
      'kind',
    ),
  },
  parts: planAuth,
};
