import {
  Background,
  Controls,
  type Edge,
  type EdgeProps,
  type FitViewOptions,
  getViewportForBounds,
  Handle,
  MarkerType,
  type Node,
  type NodeProps,
  Position,
  ReactFlow,
  useReactFlow,
  useReactFlowStoreApi,
} from '@xyflow/react';
import { type ReactNode, useEffect, useMemo } from 'react';
import type { AppMap } from '../../../../ops/flows/types.ts';
import { setParams } from '../../location.ts';
import { KindIcon } from '../../parts/icon.tsx';
import { Health } from '../../parts/lag.tsx';
import { type Box, layOut } from './layout.ts';

type BoxNode = Node<{ box: Box; chosen: boolean; faded: boolean }>;
type ArrowEdge = Edge<{ path: string; emphasis: string }>;

const FIT = { padding: { top: '52px', bottom: '20px', x: '24px' }, maxZoom: 1 } as const;
/**
 * A map that would be too small to read opens zoomed in on its middle. The button to fit the view still shows all of
 * it.
 */
const LEGIBLE = { ...FIT, minZoom: 0.55 };
/** The chosen box is never shown at a smaller zoom than this, even if some of its neighbours are then out of view. */
const CHOSEN_ZOOM = 0.85;

const nodeTypes = { box: BoxView };
const edgeTypes = { arrow: ArrowView };

export interface GraphProps {
  readonly app: AppMap;
  readonly domain: string;
  readonly folder?: string;
  readonly chosen?: string;
}

export function DomainGraph({ app, domain, folder, chosen }: GraphProps): ReactNode {
  const { boxes, arrows } = useMemo(() => layOut(app, domain, folder), [app, domain, folder]);
  const { nodes, edges } = useMemo(() => {
    const touching = arrows.filter(({ from, to }) => from === chosen || to === chosen);
    const near = new Set([chosen, ...touching.flatMap(({ from, to }) => [from, to])]);
    return {
      nodes: boxes.map((box): BoxNode => {
        const { id, x, y, width, height } = box;
        const data = { box, chosen: id === chosen, faded: !!chosen && !near.has(id) };
        return { id, type: 'box', position: { x, y }, width, height, measured: { width, height }, data };
      }),
      edges: arrows.map((arrow): ArrowEdge => {
        const { from, to, path } = arrow;
        const emphasis = touching.includes(arrow) ? 'chosen' : chosen ? 'faded' : '';
        const data = { path, emphasis };
        const markerEnd = { type: MarkerType.ArrowClosed, color: 'context-stroke', width: 14, height: 14 };
        return { id: `${from} ${to}`, type: 'arrow', source: from, target: to, markerEnd, data };
      }),
    };
  }, [boxes, arrows, chosen]);

  return (
    <ReactFlow
      nodes={nodes}
      edges={edges}
      nodeTypes={nodeTypes}
      edgeTypes={edgeTypes}
      fitView
      fitViewOptions={LEGIBLE}
      minZoom={0.15}
      nodesDraggable={false}
      nodesConnectable={false}
      nodesFocusable={false}
      edgesFocusable={false}
      onNodeClick={(_, { id }) => setParams({ part: id })}
      onPaneClick={() => setParams({ part: null })}
    >
      <KeepChosenInView chosen={chosen} />
      <Background />
      <Controls showInteractive={false} fitViewOptions={FIT} />
    </ReactFlow>
  );
}

/** Zooms in on the chosen box, and out again when no box is chosen. */
function KeepChosenInView({ chosen }: { chosen?: string }): null {
  const { fitView, getEdges, getNodesBounds } = useReactFlow();
  const { viewportStore } = useReactFlowStoreApi();
  useEffect(() => {
    function viewOf(id: string): FitViewOptions {
      const touching = getEdges().filter(({ source, target }) => source === id || target === id);
      const near = [id, ...touching.flatMap(({ source, target }) => [source, target])];
      const { width, height } = viewportStore.getState();
      const { zoom } = getViewportForBounds(getNodesBounds(near), width, height, 0, 1, FIT.padding);
      return zoom >= CHOSEN_ZOOM
        ? { ...FIT, nodes: near.map((one) => ({ id: one })) }
        : { nodes: [{ id }], minZoom: CHOSEN_ZOOM, maxZoom: CHOSEN_ZOOM };
    }
    // The panel beside the map has changed the map's size, which is measured a moment later.
    const timer = setTimeout(
      () => void fitView({ ...(chosen ? viewOf(chosen) : LEGIBLE), duration: 250 }),
      60,
    );
    return () => clearTimeout(timer);
  }, [chosen, fitView, getEdges, getNodesBounds, viewportStore]);
  return null;
}

function BoxView({ data: { box, chosen, faded } }: NodeProps<BoxNode>): ReactNode {
  const { id, kind, title, subtitle, foreign } = box;
  const classes = [subtitle ? 'box' : `box message of-${kind}`, foreign && 'foreign', faded && 'faded'];
  return (
    <>
      <Handle type="target" position={Position.Top} />
      <button type="button" data-row className={classes.filter(Boolean).join(' ')} aria-pressed={chosen}>
        <KindIcon kind={kind} />
        <span>
          {title}
          {subtitle && <small>{subtitle}</small>}
        </span>
        {subtitle && <Health of={id} />}
      </button>
      <Handle type="source" position={Position.Bottom} />
    </>
  );
}

function ArrowView({ data, markerEnd }: EdgeProps<ArrowEdge>): ReactNode {
  return <path className={`arrow ${data?.emphasis}`} d={data?.path} markerEnd={markerEnd} />;
}
