import { existsSync } from 'node:fs';
import { readdir, readFile } from 'node:fs/promises';
import { getMimeType } from 'hono/utils/mime';
import { messageOf } from '../core/ports/error-text.ts';
import { required } from '../core/ports/required.ts';
import type { Api } from '../http/api.ts';
import { problemResponse } from '../http/problem.ts';
import type { Assets } from './build.ts';

const BASE = '/console/';

const HEADERS = {
  'content-security-policy': [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
  ].join('; '),
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'same-origin',
  'cache-control': 'no-cache',
};

let assets: Promise<Assets> | undefined;

/** Serves the console under /console/, and passes every other request on to the API. */
export function withConsole(api: Api): Api {
  return (request, caller) => {
    const { pathname } = new URL(request.url);
    if (request.method !== 'GET') return api(request, caller);
    if (pathname === '/' || `${pathname}/` === BASE) {
      return new Response(null, { status: 302, headers: { location: BASE } });
    }
    return pathname.startsWith(BASE) ? serve(pathname.slice(BASE.length)) : api(request, caller);
  };
}

/** A path that names no file is one of the console's pages, and gets `index.html`. */
async function serve(path: string): Promise<Response> {
  try {
    assets ??= loadAssets();
    const files = await assets;
    const name = files.has(path) ? path : 'index.html';
    const headers = { ...HEADERS, 'content-type': required(getMimeType(name), `the media type of ${name}`) };
    return new Response(files.get(name) as Uint8Array<ArrayBuffer>, { headers });
  } catch (error) {
    assets = undefined;
    const message = `The console could not be loaded: ${messageOf(error)}`;
    return problemResponse({ status: 500, code: 'no-console', message });
  }
}

/** The package contains the built files. From source they are bundled at the first request, to keep the start quick. */
async function loadAssets(): Promise<Assets> {
  const folder = new URL('./assets/', import.meta.url);
  if (!existsSync(folder)) return (await import('./build.ts')).bundleConsole();
  const read = async (name: string): Promise<[string, Uint8Array]> => [
    name,
    await readFile(new URL(name, folder)),
  ];
  return new Map(await Promise.all((await readdir(folder)).map(read)));
}
