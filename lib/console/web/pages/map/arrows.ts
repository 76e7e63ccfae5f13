interface Point {
  readonly x: number;
  readonly y: number;
}

export interface Rectangle extends Point {
  readonly width: number;
  readonly height: number;
}

/** An arrow as the layout has routed it. */
export interface Route {
  readonly from: Rectangle;
  readonly to: Rectangle;
  readonly points: readonly Point[];
}

/** Where an arrow meets a box. `towards` is the x coordinate of the arrow's next point. */
interface End {
  readonly box: Rectangle;
  readonly bottom: boolean;
  readonly towards: number;
}

const END_SPACING = 16;
const HALF_ROW = 16;

/** An SVG path for each route. Arrows that meet one side of a box stand side by side, so that each can be followed. */
export function pathsOf(routes: readonly Route[]): string[] {
  const courses = routes.map(courseOf);
  const ends = courses.flatMap(({ start, end }) => [start, end]).sort((a, b) => a.towards - b.towards);
  function placed(end: End): Point {
    const { box, bottom } = end;
    const beside = ends.filter((other) => other.box === box && other.bottom === bottom);
    const spacing = Math.min(END_SPACING, (box.width - 2 * END_SPACING) / beside.length);
    const offset = (beside.indexOf(end) - (beside.length - 1) / 2) * spacing;
    return { x: centreOf(box) + offset, y: box.y + (bottom ? box.height : 0) };
  }
  return courses.map(({ start, passages, end }) => curveThrough([placed(start), ...passages, placed(end)]));
}

function courseOf({ from, to, points }: Route): { start: End; passages: Point[]; end: End } {
  const down = from.y < to.y;
  const step = down ? HALF_ROW : -HALF_ROW;
  // Every second point lies in a row of boxes, which the arrow passes straight through.
  const passages = points
    .slice(1, -1)
    .filter((_, index) => index % 2 === 1)
    .flatMap(({ x, y }) => [y - step, y + step].map((level) => ({ x, y: level })));
  return {
    start: { box: from, bottom: down, towards: passages[0]?.x ?? centreOf(to) },
    passages,
    end: { box: to, bottom: !down, towards: passages.at(-1)?.x ?? centreOf(from) },
  };
}

function centreOf({ x, width }: Rectangle): number {
  return x + width / 2;
}

function curveThrough(points: readonly Point[]): string {
  return points
    .map(({ x, y }, index) => {
      const last = points[index - 1];
      if (!last) return `M${x} ${y}`;
      const bend = (y - last.y) * 0.6;
      return `C${last.x} ${last.y + bend} ${x} ${y - bend} ${x} ${y}`;
    })
    .join('');
}
