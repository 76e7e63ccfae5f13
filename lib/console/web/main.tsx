import { QueryClientProvider } from '@tanstack/react-query';
import { createRoot } from 'react-dom/client';
import { required } from '../../core/ports/required.ts';
import { queryClient } from './api.ts';
import { Shell } from './shell.tsx';
import './styles/index.css';

createRoot(required(document.getElementById('root'), 'the root element')).render(
  <QueryClientProvider client={queryClient}>
    <Shell />
  </QueryClientProvider>,
);
