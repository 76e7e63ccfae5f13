import type { ReactNode } from 'react';
import { moveFocusOnRemoval } from './focus.ts';
import { Icon } from './icon.tsx';
import { createStore } from './store.ts';

interface Toast {
  readonly id: string;
  readonly tone: 'good' | 'bad';
  readonly text: string;
}

const SUCCESS_MS = 6000;

const toasts = createStore<readonly Toast[]>([]);

/** Tells how an action ended, on whatever page is open. A failure stays until it is dismissed. */
export function toast(tone: Toast['tone'], text: string): void {
  const id = crypto.randomUUID();
  toasts.update((shown) => [...shown, { id, tone, text }]);
  if (tone === 'good') setTimeout(() => dismiss(id), SUCCESS_MS);
}

function dismiss(id: string): void {
  toasts.update((shown) => shown.filter((other) => other.id !== id));
}

export function Toasts(): ReactNode {
  return (
    <section className="toasts" aria-label="Notifications" aria-live="polite">
      {toasts.useValue().map(({ id, tone, text }) => (
        <div key={id} className={`notice ${tone}`} role={tone === 'bad' ? 'alert' : undefined}>
          <Icon name={tone === 'bad' ? 'incident' : 'check'} />
          <span>{text}</span>
          <button
            type="button"
            className="quiet small"
            aria-label="Dismiss"
            ref={moveFocusOnRemoval}
            onClick={() => dismiss(id)}
          >
            <Icon name="close" />
          </button>
        </div>
      ))}
    </section>
  );
}
