import type { ReactNode } from 'react';

const circle = (x: number, y: number, r: number): string =>
  `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

/** The icons, as SVG strokes on a grid of 16 by 16. */
const PATHS = {
  map: 'M2 6h4v4H2zM10 2h4v4h-4zM10 10h4v4h-4zM6 8h2M10 4H8v8h2',
  flow: 'M2 3h6M4 3v5h7M7 8v5h7',
  incident: 'M8 2.2 14.3 13.5H1.7zM8 6.5v3M8 11.5v.01',
  workflow: `${circle(4, 3.5, 1.7)}${circle(4, 12.5, 1.7)}${circle(12, 6, 1.7)}M4 5.2v5.6M12 7.7c0 2-4 1.5-8 2.5`,
  task: 'M2 9l1.7-6h8.6L14 9v4H2zM2 9h3.5l1 1.5h3l1-1.5H14',
  log: 'M5.5 4H14M5.5 8H14M5.5 12H14M2.3 4h.2M2.3 8h.2M2.3 12h.2',
  view: 'M2 3h12v10H2zM2 6.5h12M6.5 6.5V13',
  topic: `${circle(8, 8, 1)}M5.2 5.2a4 4 0 0 0 0 5.6M10.8 5.2a4 4 0 0 1 0 5.6M3.2 3.2a6.8 6.8 0 0 0 0 9.6M12.8 3.2a6.8 6.8 0 0 1 0 9.6`,
  subscription: 'M2 8h8M7 5l3 3-3 3M10 2.5h4v11h-4',
  processor: 'M4 4h8v8H4zM6.5 2v2M9.5 2v2M6.5 12v2M9.5 12v2M2 6.5h2M2 9.5h2M12 6.5h2M12 9.5h2',
  aggregate: 'M8 1.8 13.5 5v6L8 14.2 2.5 11V5zM2.5 5 8 8l5.5-3M8 8v6.2',
  repair: 'M2.5 13.5 9 7M12 2v4M10 4h4M12.5 9.5v2M11.5 10.5h2M5.5 2.5v2M4.5 3.5h2',
  schedule: `${circle(8, 8, 6)}M8 4.7V8l2.2 1.5`,
  route: `${circle(8, 8, 6)}M2 8h12M8 2c-3.2 3.5-3.2 8.5 0 12 3.2-3.5 3.2-8.5 0-12`,
  event: 'M9 1.8 3.5 9h4L7 14.2 12.5 7h-4z',
  command: 'M14 2 2 6.5l5 2.5 2.5 5zM14 2 7 9',
  erasure: 'M9.5 2.5 14 7l-6.5 6.5h-3L2 11v-1zM5.5 6.5 10 11M7.5 13.5H14',
  search: `${circle(7, 7, 4.5)}M10.5 10.5 14 14`,
  keyboard: 'M1.5 4h13v8h-13zM4 6.7h.1M6.7 6.7h.1M9.3 6.7h.1M12 6.7h.1M5.5 9.5h5',
  sun: `${circle(8, 8, 2.7)}M8 1.5v1.2M8 13.3v1.2M1.5 8h1.2M13.3 8h1.2M3.4 3.4l.8.8M11.8 11.8l.8.8M3.4 12.6l.8-.8M11.8 4.2l.8-.8`,
  moon: 'M13.5 9.5A6 6 0 1 1 6.5 2.5a5 5 0 0 0 7 7z',
  check: 'M3 8.5 6.5 12 13 4.5',
  close: 'M4 4l8 8M12 4l-8 8',
  copy: 'M5.5 5.5h8v8h-8zM10.5 3v-.5h-8v8H3',
} as const;

export type IconName = keyof typeof PATHS;

const isIconName = (name: string): name is IconName => name in PATHS;

export function Icon({ name }: { name: IconName }): ReactNode {
  return (
    <svg className="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

const ICON_OF_KIND: Readonly<Record<string, IconName>> = {
  projection: 'view',
  query: 'search',
  source: 'route',
  share: 'topic',
  remote: 'subscription',
};

/** The icon of a kind of part or message, in its colour. */
export function KindIcon({ kind }: { kind: string }): ReactNode {
  const name = ICON_OF_KIND[kind] ?? (isIconName(kind) ? kind : 'processor');
  return (
    <span className={`kind kind-${name}`} title={kind}>
      <Icon name={name} />
    </span>
  );
}
