import { Component, type ReactNode, useEffect, useState } from 'react';
import { Link } from 'wouter';
import type { Attention } from '../../ops/flows/types.ts';
import { queryClient, useGet } from './api.ts';
import { Shortcuts } from './keys.tsx';
import { href, navigate, usePathParts } from './location.ts';
import { OpenQuestion } from './parts/dialog.tsx';
import { Icon } from './parts/icon.tsx';
import { Lookup } from './parts/inputs.tsx';
import { Page, useCurrentInView } from './parts/page.tsx';
import { fullNameOf, Stage, useIdentity } from './parts/stage.tsx';
import { Empty, Loading, Problem } from './parts/states.tsx';
import { Toasts } from './parts/toasts.tsx';
import { sections } from './sections.tsx';

export function Shell(): ReactNode {
  const [name = 'map', ...parts] = usePathParts();
  const page = [name, ...parts].join('/');
  const section = sections.find((candidate) => candidate.name === name);
  const { data: attention, isError } = useGet<Attention>('/attention', { seconds: 5 });
  const identity = useIdentity();
  const stage = fullNameOf(identity.data);
  // When another stage answers at this address, the page is mounted again and all its data is read again.
  // biome-ignore lint/correctness/useExhaustiveDependencies: it runs because the stage has changed
  useEffect(() => void queryClient.invalidateQueries({}, { cancelRefetch: false }), [stage]);
  return (
    <div className="shell">
      <a className="skip button" href="#content">
        Skip to the content
      </a>
      <Link className="brand" href={href([])}>
        <img src={href(['icon.svg'])} alt="" width={24} height={24} />
        Baton
      </Link>
      <header className="top">
        <Lookup
          id="search"
          label="Search for a key, an id, a name or a value"
          shortcut="/"
          onSubmit={(find) => navigate(href(['flows'], { find }))}
        />
        <span className="connection bad" role="status">
          {isError && 'Not connected'}
        </span>
        <Stage />
        <ThemeSwitch />
        <Shortcuts />
      </header>
      <nav className="sections" aria-label="Sections" ref={useCurrentInView(name)}>
        {sections.map((link) => (
          <Link key={link.name} href={href([link.name])} aria-current={link === section ? 'page' : undefined}>
            <Icon name={link.icon} />
            {link.title}
            {attention && <Count of={link.name} in={attention} />}
          </Link>
        ))}
      </nav>
      <main id="content" tabIndex={-1} key={page}>
        {identity.isFetched ? (
          <Boundary key={stage}>{section?.render(parts) ?? <NotFound />}</Boundary>
        ) : (
          <Loading />
        )}
      </main>
      <OpenQuestion key={`question on ${page}`} />
      <Toasts />
    </div>
  );
}

function NotFound(): ReactNode {
  return (
    <Page title="Not found">
      <Empty title="The console has no such page" />
    </Page>
  );
}

function Count({ of: section, in: attention }: { of: string; in: Attention }): ReactNode {
  const count = section === 'incidents' || section === 'tasks' ? attention[section] : 0;
  return (
    count > 0 && <b className={section}>{count < attention.limit ? count : `${attention.limit - 1}+`}</b>
  );
}

function ThemeSwitch(): ReactNode {
  const [chosen, choose] = useState(localStorage.getItem('theme'));
  const dark = chosen ? chosen === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  useEffect(() => {
    if (!chosen) return;
    document.documentElement.style.colorScheme = chosen;
    localStorage.setItem('theme', chosen);
  }, [chosen]);
  const other = dark ? 'light' : 'dark';
  return (
    <button
      type="button"
      className="quiet"
      aria-label={`Use the ${other} theme`}
      onClick={() => choose(other)}
    >
      <Icon name={dark ? 'sun' : 'moon'} />
    </button>
  );
}

/** A page that fails leaves the rest of the console working. */
class Boundary extends Component<{ children: ReactNode }, { error?: Error }> {
  override state: { error?: Error } = {};

  static getDerivedStateFromError(error: Error): { error: Error } {
    return { error };
  }

  override render(): ReactNode {
    if (!this.state.error) return this.props.children;
    return (
      <Page title="This page cannot be shown">
        <Problem error={this.state.error} />
      </Page>
    );
  }
}
