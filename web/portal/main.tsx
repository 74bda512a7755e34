import { render } from 'preact';
import { Portal } from './portal.tsx';
import './portal.css';

render(<Portal />, document.body);
