import { type ReactNode, useEffect, useState } from 'react';
import { href, navigate } from './location.ts';
import { Icon } from './parts/icon.tsx';
import { Dialog } from './parts/modal.tsx';
import { sections } from './sections.tsx';

/** The keyboard's shortcuts, and the button that lists them. */
export function Shortcuts(): ReactNode {
  const [open, setOpen] = useState(false);
  useEffect(() => {
    let previous = '';
    function onKey(event: KeyboardEvent): void {
      const target = event.target as HTMLElement;
      if (event.ctrlKey || event.metaKey || event.altKey || target.closest('dialog')) return;
      if (target.matches('input, textarea, select')) {
        if (event.key === 'Escape') target.blur();
        return;
      }
      const section = previous === 'g' && sections.find(({ key }) => key === event.key);
      previous = event.key;
      if (section) navigate(href([section.name]));
      else if (event.key === '/') document.getElementById('search')?.focus();
      else if (event.key === '?') setOpen(true);
      else if (event.key === 'j' || event.key === 'k') focusRow(event.key === 'j' ? 1 : -1);
      else return;
      event.preventDefault();
    }
    addEventListener('keydown', onKey);
    return () => removeEventListener('keydown', onKey);
  }, []);

  const listed: [keys: string[], meaning: string][] = [
    [['/'], 'Search'],
    [['j', 'k'], 'Next and previous row'],
    [['Enter'], 'Open the row'],
    ...sections.map(({ key, title }): [string[], string] => [['g', key], title]),
  ];
  return (
    <>
      <button
        type="button"
        className="quiet wide-only"
        aria-label="Keyboard shortcuts"
        onClick={() => setOpen(true)}
      >
        <Icon name="keyboard" />
      </button>
      {open && (
        <Dialog title="Keyboard shortcuts" onClose={() => setOpen(false)}>
          <ul className="shortcuts">
            {listed.map(([keys, meaning]) => (
              <li key={meaning}>
                <span>{meaning}</span>
                {keys.map((key) => (
                  <kbd key={key}>{key}</kbd>
                ))}
              </li>
            ))}
          </ul>
        </Dialog>
      )}
    </>
  );
}

function focusRow(step: number): void {
  const rows = [...document.querySelectorAll<HTMLElement>('main [data-row]')];
  rows[Math.max(rows.indexOf(document.activeElement as HTMLElement) + step, 0)]?.focus();
}
