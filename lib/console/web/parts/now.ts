import { useEffect, useState } from 'react';

/** Returns the current time, and renders the component again at this interval. */
export function useNow(seconds = 1): number {
  const [, tick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => tick(Date.now()), seconds * 1000);
    return () => clearInterval(timer);
  }, [seconds]);
  return Date.now();
}
