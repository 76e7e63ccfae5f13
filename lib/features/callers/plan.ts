import {
  func,
  lambdaOption,
  listOf,
  mergeGrants,
  options,
  type Planner,
  text,
} from '../../core/planning/index.ts';
import { type Declared, declaredOfKind } from '../../model/app.ts';
import { type Auth, isLoopback } from '../../model/auth.ts';
import { ME_FUNCTION } from './declared.ts';
import { callerGrants } from './grants.ts';

const planAuth: Planner['parts'] = (app) => {
  const [first, ...others] = declaredOfKind<Auth>(app, 'auth');
  if (!first) return [];
  const { memoryMb = 1024, environment, vpc, unbundled, grants } = first.definition.lambda ?? {};
  const me = {
    id: ME_FUNCTION,
    description: 'Serves the routes for signed-in callers',
    checksTokens: true,
    settings: { memoryMb, environment, vpc, unbundled },
    grants: { extra: grants },
  };
  const twins = others.map(({ file }) => `${file}: auth is already declared in ${first.file}`);
  return [{ httpFunctions: [me], problems: [...twins, ...authProblems(first)] }];
};

function authProblems({ file, definition: { issuer, audience, origins, lambda } }: Declared<Auth>): string[] {
  const problems: string[] = [];
  const isSecure = URL.canParse(issuer) && (issuer.startsWith('https://') || isLoopback(issuer));
  if (!isSecure) problems.push(`the issuer "${issuer}" must be a URL that starts with https://`);
  if (audience.length === 0) problems.push('`audience` is empty');
  for (const origin of origins)
    if (!URL.canParse(origin) || new URL(origin).origin !== origin || origin.includes('*'))
      problems.push(`the origin "${origin}" must be like https://shop.example, with no path and no wildcard`);
  for (const name of ['timeoutSeconds', 'concurrency', 'middleware'] as const)
    if (lambda?.[name] !== undefined)
      problems.push(`lambda.${name} does not apply to a function that serves HTTP`);
  return problems.map((problem) => `${file}: ${problem}`);
}

/** The grants for commands depend on who handles them, which only the whole plan knows. */
const addGrants: Planner['amend'] = (app, plan) => {
  const httpFunctions = plan.httpFunctions.map((fn) =>
    fn.id === ME_FUNCTION ? { ...fn, grants: mergeGrants(fn.grants, callerGrants(app, plan.wiring)) } : fn,
  );
  return { plan: { ...plan, httpFunctions } };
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
  amend: addGrants,
};
