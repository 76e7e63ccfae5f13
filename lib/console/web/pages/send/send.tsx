import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { AppMap } from '../../../../ops/flows/types.ts';
import { useApp } from '../../api.ts';
import { href } from '../../location.ts';
import { KindIcon } from '../../parts/icon.tsx';
import { Page } from '../../parts/page.tsx';
import { Empty, Loaded } from '../../parts/states.tsx';
import { MessageForm } from './message-form.tsx';
import { UploadForm } from './upload-form.tsx';

interface Choice {
  readonly name: string;
  readonly title: string;
  readonly kind: string;
  readonly domain: string;
  readonly form: ReactNode;
}

function choicesIn({ messages, routes, nodes }: AppMap): Choice[] {
  return [
    ...messages
      .filter(({ open }) => open)
      .map((message) => ({
        ...message,
        name: message.type,
        title: message.type,
        form: <MessageForm message={message} />,
      })),
    ...routes
      .filter(
        ({ signed, forCallers, method }) => !signed && !forCallers && method !== 'GET' && method !== 'HEAD',
      )
      .map((route) => ({
        name: route.id,
        title: `${route.method} ${route.path}`,
        kind: 'route',
        domain: nodes.find(({ id }) => id === route.id)?.domain ?? '',
        form: <UploadForm route={route} />,
      })),
  ];
}

export function SendPage({ name }: { name?: string }): ReactNode {
  return (
    <Page title="Send" about="The commands, events and routes that the app has opened to outside callers.">
      <Loaded query={useApp()}>
        {(app) => {
          const choices = choicesIn(app);
          const chosen = choices.find((choice) => choice.name === name);
          if (choices.length === 0) {
            return (
              <Empty icon="command" title="Nothing is open to outside callers">
                Declare a command or an event with <code>open: true</code>.
              </Empty>
            );
          }
          return (
            <div className={chosen ? 'chooser chosen' : 'chooser'}>
              <nav className="card" aria-label="What to send">
                {app.domains.map((domain) => (
                  <Group
                    key={domain}
                    choices={choices.filter((choice) => choice.domain === domain)}
                    chosen={chosen}
                  />
                ))}
              </nav>
              <div className="stack">
                {chosen?.form ?? <Empty icon="command" title="Choose what to send" />}
              </div>
            </div>
          );
        }}
      </Loaded>
    </Page>
  );
}

function Group({ choices, chosen }: { choices: readonly Choice[]; chosen?: Choice }): ReactNode {
  if (choices.length === 0) return null;
  return (
    <>
      <h3>{choices[0]?.domain}</h3>
      <ul className="parts">
        {choices.map(({ name, title, kind }) => (
          <li key={name}>
            <Link
              data-row
              href={href(['send', name])}
              aria-current={name === chosen?.name ? 'page' : undefined}
            >
              <KindIcon kind={kind} />
              <span className="clip">{title}</span>
            </Link>
          </li>
        ))}
      </ul>
    </>
  );
}
