/** Gives an element the focus, or the page's content if the element is gone. */
export function returnFocus(element: Element | null): void {
  const target =
    element instanceof HTMLElement && element.isConnected ? element : document.getElementById('content');
  target?.focus({ preventScroll: true });
}

/** A ref for a button that its own action may remove. The focus then moves to the page's content. */
export function moveFocusOnRemoval(button: HTMLElement | null): () => void {
  return () => {
    if (document.activeElement === button) returnFocus(null);
  };
}
